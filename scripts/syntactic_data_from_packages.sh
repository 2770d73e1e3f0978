#!/usr/bin/env bash
# Installs what `cbqg setup` downloads, from conda-forge and Debian, for a machine that reaches only package mirrors.
# Usage: syntactic_data_from_packages.sh VIRTUAL_ENVIRONMENT
set -euo pipefail
venv=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

micromamba create -q -y -p "$scratch/parser" -c conda-forge --no-deps spacy-model-en_core_web_md=3.8.0
cp -r parser/en_core_web_* "$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"

apt-get download -qq wordnet-base wordnet-sense-index || { apt-get update -qq && apt-get download -qq wordnet-base wordnet-sense-index; }
for package in ./*.deb; do dpkg-deb -x "$package" debian; done
corpus=$venv/nltk_data/corpora/wordnet
mkdir -p "$corpus"
cp -L debian/usr/share/wordnet/* "$corpus"
# Debian leaves out this table, which NLTK needs, but its manual page lists it.
zcat debian/usr/share/man/man5/lexnames.5WN.gz | awk -F'\t' '
    BEGIN { category["noun"] = 1; category["verb"] = 2; category["adj"] = 3; category["adv"] = 4 }
    /^[0-9][0-9]\t/ { sub(/ +$/, "", $2); split($2, name, "."); print $1 "\t" $2 "\t" category[name[1]] }' > "$corpus/lexnames"
