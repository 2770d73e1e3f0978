"""What WordNet knows of a word, and its inflections."""

import functools
from collections.abc import Iterator
from typing import Any

from .resources import wordnet

_CACHE = 2**16


@functools.lru_cache(_CACHE)
def senses(lemma: str, part_of_speech: str) -> list[Any]:
    """The synsets that hold exactly this lemma, commonest first. Looking up "found" also gives those of "find"."""
    lemma = lemma.replace(" ", "_")
    return [sense for sense in wordnet().synsets(lemma, part_of_speech) if lemma in sense.lemma_names()]


@functools.lru_cache(_CACHE)
def is_ordinary_word(word: str) -> bool:
    """Whether it, or each part of it between hyphens, is a word that is written in lower case."""
    from spacy.lang.en.stop_words import STOP_WORDS

    def is_ordinary(part: str) -> bool:
        forms = {part, *(wordnet().morphy(part, kind) or part for kind in "nva")}
        return part in STOP_WORDS or any(senses(form, kind) for form in forms for kind in "nvar")

    return is_ordinary(word) or all(map(is_ordinary, word.split("-")))


def ancestors(sense: Any) -> Iterator[Any]:
    """Its hypernyms, nearest first."""
    return sense.closure(lambda one: sorted(one.instance_hypernyms() + one.hypernyms()))


@functools.lru_cache(_CACHE)
def inflect(lemma: str, tag: str) -> str:
    """The form for a Penn tag. Of a verb with a particle, the first word is inflected; of a noun phrase, the last."""
    from lemminflect import getInflection

    words = lemma.split()
    place = 0 if tag.startswith("V") else -1
    words[place] = next(iter(getInflection(words[place], tag)), words[place])
    return " ".join(words)
