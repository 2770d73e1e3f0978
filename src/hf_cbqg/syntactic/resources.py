"""The parser and WordNet: installing them, and loading each once."""

import functools
import importlib.util
import subprocess
import sys
import warnings
from typing import Any

from ..errors import CBQGError, first_line, require_extra

PARSER = "en_core_web_md"
_WORDNET_PLACES = ("corpora/wordnet/", "corpora/wordnet.zip/wordnet/")
_MISSING = "The syntactic method needs {}; install it once with: cbqg setup"


def setup() -> None:
    """Download what the syntactic method needs and this machine lacks: spaCy's English model, and WordNet."""
    require_libraries()
    import nltk

    if not importlib.util.find_spec(PARSER):
        done = subprocess.run([sys.executable, "-m", "spacy", "download", PARSER], capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2].partition(": ")[0]
            raise CBQGError(f"Cannot download {PARSER} ({cause}); for details, run: python -m spacy download {PARSER}")
        importlib.invalidate_caches()
    if _wordnet_folder() is None:
        try:
            nltk.download("wordnet", quiet=True, raise_on_error=True)
        except (OSError, ValueError) as error:
            raise CBQGError(f"Cannot download WordNet: {first_line(error)}.") from error


def require_libraries() -> None:
    require_extra("syntactic", "spacy", "gensim", "lemminflect")


@functools.cache
def parser() -> Any:
    import spacy
    from spacy.util import compile_infix_regex

    if not importlib.util.find_spec(PARSER):
        raise CBQGError(_MISSING.format(f"spaCy's model {PARSER}"))
    language: Any = spacy.load(PARSER)
    # Names such as Trojan.Karagany, CVE-2024-3400 and anti-virus stay whole.
    infixes = [r"--+|[\u2014\u2026]|\.\.\.+", r"(?<=[A-Za-z]),(?=[A-Za-z])"]
    language.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer
    return language


@functools.cache
def wordnet() -> Any:
    from nltk.corpus.reader import WordNetCorpusReader

    class EnglishWordNet(WordNetCorpusReader):
        def map_wn(self, version: str = "wordnet") -> None:
            """Skipped: the map serves only other languages, and takes seconds to build."""

    if (folder := _wordnet_folder()) is None:
        raise CBQGError(_MISSING.format("WordNet"))
    with warnings.catch_warnings(action="ignore"):
        return EnglishWordNet(folder, None)


def _wordnet_folder() -> Any:
    import nltk

    for place in _WORDNET_PLACES:
        try:
            return nltk.data.find(place)
        except LookupError:
            continue
    return None
