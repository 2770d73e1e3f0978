"""What kind of thing an answer is: the X of "What X ...", and whether it is a person, a place or a time."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spacy.tokens import Token

from .definitions import kind_named_by
from .domain_model import DomainModel, tagged
from .lexicon import ancestors, inflect, senses
from .trees import NOUNS, Phrase, child, children, inner_noun, is_name

# WordNet's hypernym is raised to the nearest of these.
_EVERYDAY = {
    **{f"{word}.n.01": word.replace("_", " ") for word in """
        city river lake sea ocean island continent planet desert language programming_language
        operating_system protocol algorithm company university war disease drug mineral bird fish insect animal tree
        fruit vegetable beverage sport religion musical_instrument vehicle weapon tool currency hormone protein vitamin
        browser""".split()},
    "country.n.02": "country", "state.n.01": "state", "chemical_element.n.01": "element", "program.n.07": "program",
    "malevolent_program.n.01": "malicious program", "organization.n.01": "organization", "plant.n.02": "plant",
    "mountain_peak.n.01": "mountain", "bacteria.n.01": "bacterium", "organ.n.01": "organ", "food.n.02": "food",
    "computer.n.01": "computer", "gas.n.02": "gas", "geographical_area.n.01": "region",
}  # fmt: skip
_PLACES = {"city", "country", "state", "continent", "island", "region", "desert", "mountain"}
_ENTITY_KINDS = {"LANGUAGE": "language", "LAW": "law", "EVENT": "event"}
_ORGANIZATION_WORD = re.compile(
    r"\b(?:Inc|Corp|Ltd|Company|University|Institute|Agency|Treasury|Ministry|Council|Bank|Party|Society)\b"
)
_DONE_TO_ORGANIZATIONS = ("found", "co-found", "establish", "join", "sue", "acquire")
_DONE_BY_PEOPLE = frozenset(
    """bear die marry write say found discover invent win argue believe compose paint direct graduate elect appoint
    study teach retire tell note nominate propose emigrate announce claim agree decide""".split()
)
_DONE_BY_AGENTS = ("use", "conduct", "develop", "create", "build", "operate", "publish", "release", "design", "lead")
UNINFORMATIVE = frozenset(
    """various several multiple many other additional certain specific numerous different some few more most new same
    such own large small wide great good important common similar particular further first last main major whole
    possible potential available existing following basic single entire""".split()
)
# "What use ...?" and "What access ...?" do not ask for one of a kind.
_CLASS_FILES = frozenset(
    f"noun.{name}" for name in "artifact animal plant person group substance food object body location".split()
)
_OTHER_CLASSES = frozenset(
    """attack campaign technique operation service industry process disease protocol language script message file code
    signal law novel book song film password command algorithm method software program application credential
    vulnerability certificate packet document format theory rule policy standard account data""".split()
)


class AnswerType(NamedTuple):
    """`hypernym` is in the answer's number. `is_sure` is false for a name of which nothing is known."""

    hypernym: str | None = None
    is_person: bool = False
    is_place: bool = False
    is_sure: bool = True
    is_plural: bool = False  # Whether the hypernym is.


class Typer:
    def __init__(self, domain: DomainModel | None) -> None:
        self._domain = domain
        self._everyday = functools.lru_cache(2**16)(self._from_wordnet)

    def __call__(self, answer: Phrase, defined: Mapping[str, str]) -> AnswerType:
        """`defined` has the kinds of the names that the answer's own document defines."""
        head = inner_noun(answer.head)
        types = [self._of(noun, defined) for noun in (head, *head.conjuncts) if noun in answer.tokens]
        hypernyms = {one.hypernym for one in types}
        hypernym = hypernyms.pop() if len(hypernyms) == 1 else None
        is_plural = bool(hypernym) and (len(types) > 1 or head.tag_ == "NNS")
        if hypernym and is_plural:
            hypernym = inflect(hypernym, "NNS")
        person, place, sure = (
            all(getattr(one, flag) for one in types) for flag in ("is_person", "is_place", "is_sure")
        )
        return AnswerType(hypernym, person, place, sure, is_plural)

    def _of(self, head: Token, defined: Mapping[str, str]) -> AnswerType:
        if head.pos_ not in NOUNS and not is_name(head):
            return AnswerType()
        if not is_name(head):
            if _is_modified_class(head):
                return AnswerType(kind_named_by(head), _is_person_word(head.lemma_))
            is_general = children(head, "compound", "prep") or head.tag_ == "NNS"
            hypernym = None if is_general else self._everyday(head.lemma_, False)
            return AnswerType(hypernym, _is_person_word(head.lemma_) and not hypernym, _is_place_word(head.lemma_))
        parts = [*_modifiers(head), head]
        start = next(place for place in range(len(parts)) if all(map(is_name, parts[place:])))
        name = " ".join(token.text for token in parts[start:])
        if title := _title(parts[:start], head):
            return AnswerType(title, True)
        if kind := defined.get(name) or (self._domain and self._domain.kinds.get(name)):
            return AnswerType(kind, False, kind in _PLACES)
        is_place = head.ent_type_ in ("GPE", "LOC", "FAC")
        if (head.ent_type_ == "PERSON" and _is_person(name, head)) or (len(parts) > 1 and _is_office(head)):
            return AnswerType(is_person=True)
        kind = self._everyday(name, True)
        # An acronym has many meanings that WordNet lacks.
        if (
            kind
            and (kind != "language" or head.dep_ == "pobj")
            and (is_place or head.dep_ == "pobj" if kind in _PLACES else kind != "organization" or not name.isupper())
        ):
            return AnswerType(kind, False, kind in _PLACES)
        if head.ent_type_ == "ORG" and (_ORGANIZATION_WORD.search(name) or _is_founded_or_joined(head)):
            return AnswerType("organization")
        if start and parts[start - 1].tag_ == "NN" and child(head, "det"):  # "The track One Tree Hill"
            return AnswerType(parts[start - 1].lower_, False, is_place)
        if len(parts) > 1 and _names_its_kind(head):
            return AnswerType(head.lower_, False, is_place)
        kind = _ENTITY_KINDS.get(head.ent_type_) if head.dep_ == "pobj" else None
        is_place = is_place and head.dep_ == "pobj" and all(part.text.istitle() for part in parts)
        if not kind and _acts_as_people_do(head):
            return AnswerType(is_person=True)
        return AnswerType(kind, False, is_place, is_sure=bool(kind) or is_place)

    def _from_wordnet(self, lemma: str, is_a_name: bool) -> str | None:
        """Of the sense that suits the domain; without one, only if the senses leave no doubt."""
        candidates = senses(lemma, "n")
        if len(candidates) > 1 and (suited := self._suited_sense(lemma, candidates)):
            candidates = [suited]
        kinds = [
            next((_EVERYDAY[one.name()] for one in ancestors(sense) if one.name() in _EVERYDAY), None)
            for sense in candidates
        ]
        if is_a_name and kinds and kinds[0] in _PLACES and kinds[0] != "state":
            return kinds[0]
        return kinds[0] if len(set(kinds)) == 1 and kinds[0] != lemma.lower() else None

    def _suited_sense(self, lemma: str, candidates: Sequence[Any]) -> Any:
        """The one whose definition is clearly the closest to the word in the domain's vectors."""
        domain, word = self._domain, tagged(lemma, "NOUN")
        if domain is None or word not in domain:
            return None

        def fit(sense: Any) -> float:
            texts = [sense.definition(), *(name for one in sense.hypernyms() for name in one.lemma_names())]
            others = {tagged(other, "NOUN") for other in re.findall(r"[a-z]{3,}", " ".join(texts))} - {word}
            return sum(sorted(max(0.0, domain.similarity(word, other) or 0.0) for other in others)[-3:])

        (runner_up, _), (best, place) = sorted((fit(sense), place) for place, sense in enumerate(candidates))[-2:]
        return candidates[place] if best > 1.3 * runner_up and best > 0.3 else None


def _modifiers(head: Token) -> list[Token]:
    """The words just before the head that belong to it, without determiners and owners."""
    first = head.i
    while first and head.doc[first - 1].dep_ in ("compound", "amod", "nmod") and head.is_ancestor(head.doc[first - 1]):
        first -= 1
    return list(head.doc[first : head.i])


def _title(before: Sequence[Token], head: Token) -> str | None:
    """The "tennis star" of "Tennis star Roger Federer"."""
    nouns: list[Token] = []
    for token in reversed(before):
        if token.pos_ not in NOUNS or is_name(token):
            break
        nouns.insert(0, token)
    is_title = nouns and _is_person_word(nouns[-1].lower_, head.ent_type_ == "PERSON")
    return " ".join(token.lower_ for token in nouns) if is_title else None


def _names_its_kind(head: Token) -> bool:
    """As in "the Geneva Convention" and "Medusa Ransomware", but not "Mustang Panda"."""
    word = head.lower_
    if word.endswith("ware") or word in (*_OTHER_CLASSES, "group"):
        return True
    is_common = any(one.lexname() not in ("noun.person", "noun.animal") for one in senses(word, "n")[:1])
    return is_common and head.text.istitle() and str(child(head, "det")).lower() == "the"


def _is_modified_class(head: Token) -> bool:
    """Whether its modifiers, or the name or examples after it, pick out one of its kind."""
    if any(is_name(one) or one.left_edge.is_quote for one in children(head, "appos")):
        return True
    meanings = senses(head.lemma_.lower(), "n")
    if meanings and head.lemma_ not in _OTHER_CLASSES and meanings[0].lexname() not in _CLASS_FILES:
        return False
    if head.i and senses(f"{head.nbor(-1).lower_} {head.lemma_}", "n") and not any(map(is_name, head.subtree)):
        return False  # "Ice sheet" is one word to WordNet, and no kind of sheet.
    prepositions = {one.lower_ for one in children(head, "prep")}
    if prepositions & {"as", "including", "like"}:
        return True
    telling = [one for one in _modifiers(head) if one.lower_ not in UNINFORMATIVE and one.tag_ != "VBN"]
    return bool(telling) and not prepositions & {"of", "for"} and not child(head, "poss")


@functools.lru_cache(2**16)
def _is_person_word(lemma: str, in_any_sense: bool = False) -> bool:
    meanings = senses(lemma, "n")
    if in_any_sense:
        return any(one.lexname() == "noun.person" for one in meanings)
    is_technical = any(one.topic_domains() and "computer" in one.topic_domains()[0].name() for one in meanings)
    return bool(meanings) and meanings[0].lexname() == "noun.person" and not is_technical


def _is_place_word(lemma: str) -> bool:
    return any(one.lexname() in ("noun.location", "noun.object") for one in senses(lemma, "n")[:1])


def _is_person(name: str, head: Token) -> bool:
    """The entity tag alone is wrong for many names of software."""
    if known := senses(name, "n"):
        return known[0].lexname() == "noun.person"
    words = name.split()
    reads_as_one = len(words) > 1 and all(word.istitle() for word in words) and not senses(words[-1].lower(), "n")
    return not child(head, "det") and (reads_as_one or _acts_as_people_do(head))


def _is_office(head: Token) -> bool:
    """As in "the Prime Minister"."""
    return head.lower_ in ("minister", "president", "secretary", "king", "queen", "emperor", "governor")


def _acts_as_people_do(head: Token) -> bool:
    if head.head.dep_ == "agent":
        return head.head.head.lemma_ in (*_DONE_BY_AGENTS, *_DONE_BY_PEOPLE)
    return head.head.lemma_ in (
        _DONE_BY_PEOPLE if head.dep_ == "nsubj" else ("bear",) if head.dep_ == "nsubjpass" else ()
    )


def _is_founded_or_joined(head: Token) -> bool:
    verb = head.head
    return head.dep_ in ("dobj", "nsubjpass") and (verb.lemma_ in _DONE_TO_ORGANIZATIONS or verb.lower_ == "founded")
