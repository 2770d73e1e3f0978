"""Replacing verbs by the synonyms that a field uses in the same way."""

import difflib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from spacy.tokens import Doc, Token

from .domain_model import DomainModel, tagged
from .lexicon import senses
from .trees import child, children

PARAPHRASES = ("domain", "first", "none")
# Their meaning lies in the words around them.
_LIGHT = frozenset("be have do get make take give go come put keep let set see know bear call hold".split())
# WordNet's frames for a verb with an object.
_TRANSITIVE, _INTRANSITIVE = {8, 9, 10, 11, *range(14, 22), 24, 30, 31}, {1, 2, 4, 22}
_COMMON_SENSES = 2


class Synonym(NamedTuple):
    lemma: str
    particle: Token | None  # The sentence's own, which goes with its verb.


class Paraphraser:
    def __init__(self, how: str, domain: DomainModel | None, min_similarity: float) -> None:
        self._how, self._domain, self._min_similarity = how, domain, min_similarity
        self._closest = functools.lru_cache(2**16)(self._closest_synonym)

    def __call__(self, doc: Doc) -> dict[int, Synonym]:
        """The synonyms of a sentence's verbs, by their places."""
        if self._how == "none" or (self._how == "domain" and self._domain is None):
            return {}
        found: dict[int, Synonym] = {}
        for verb in doc:
            if (
                verb.pos_ != "VERB"
                or verb.lemma_ == "be"
                or verb.dep_ in ("amod", "prep", "compound", "aux", "auxpass")
            ):
                continue
            particle = child(verb, "prt")
            lemma = f"{verb.lemma_} {particle.lower_}" if particle else verb.lemma_
            if self._how == "first":
                synonym = next((other for other, _ in _synonyms(lemma)), None)
            else:
                has_object = bool(child(verb, "dobj", "nsubjpass")) or (verb.tag_, verb.dep_) == ("VBN", "acl")
                synonym = self._closest(lemma, has_object) if _stands_alone(verb) else None
            if synonym and all(synonym != other.lemma_ for other in doc):
                found[verb.i] = Synonym(synonym, particle)
        return found

    def _closest_synonym(self, lemma: str, has_object: bool) -> str | None:
        assert self._domain is not None
        best, frames = (self._min_similarity, None), _TRANSITIVE if has_object else _INTRANSITIVE
        for other, sense in _synonyms(lemma):
            similarity = self._domain.similarity(tagged(lemma, "VERB"), tagged(other, "VERB"))
            # A reader takes the new verb in one of its common senses.
            is_read_so = sense in senses(other, "v")[:_COMMON_SENSES] and frames & set(sense.frame_ids())
            if similarity is not None and similarity >= best[0] and is_read_so and not _LIGHT & {lemma, other}:
                best = similarity, other  # type: ignore[assignment]
        return best[1]


def _synonyms(lemma: str) -> Iterator[tuple[str, Any]]:
    for sense in senses(lemma, "v"):
        for name in sense.lemma_names():
            other = name.replace("_", " ")
            is_respelt = other[0] == lemma[0] and difflib.SequenceMatcher(None, lemma, other).ratio() > 0.8
            if not is_respelt and lemma.split()[0] != other.split()[0]:
                yield other, sense


def _stands_alone(verb: Token) -> bool:
    """A synonym seldom takes the same clause or preposition, as "allow" and "let", or "rely on" and "trust", show."""
    has_object = child(verb, "dobj", "nsubjpass")
    governs = child(verb, "ccomp", "dative", "oprd", "acomp") or (child(verb, "xcomp") and verb.lemma_ != "use")
    return not governs and bool(has_object or not children(verb, "prep") or verb.tag_ == "VBN")
