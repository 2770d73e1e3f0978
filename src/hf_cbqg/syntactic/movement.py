"""From a statement to its questions: choosing an answer that may be moved, the wh-words for it, and inverting."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spacy.tokens import Token

from .clauses import Statement
from .hypernyms import AnswerType
from .trees import NOUNS, Phrase, Word, auxiliaries_of, child, children, is_name, is_plural, phrase

_PLACE_PREPOSITIONS = ("in", "at", "on", "over", "to")
_TIME_PREPOSITIONS = {"since": "since when", "until": "until when", "by": "by when", "for": "for how long"}
_TIME_PREPOSITIONS |= dict.fromkeys(
    ("in", "on", "at", "during", "from", "between", "around", "before", "after"), "when"
)
_HAPPENS_SOMEWHERE = frozenset(
    """use store locate find arrive live occur exist embed hide install run save keep hold reside place
    observe""".split()
)
_MEANS = ("via", "through", "by", "using")
# These read well at a question's end: the first kind after a verb, and the second after its object too.
_STRANDED_AFTER_VERB = ("as", "on", "of", "about", "in", "at", "upon")
_STRANDED = ("with", "from", "to", "into", "for", "against", "by")
_REPORTING = frozenset(
    """say state report claim find show estimate ensure assess believe argue suggest conclude note announce
    mean require""".split()
)
_CAUSATIVES = frozenset("enable allow permit let make tell force cause help ask instruct require".split())
_PURPOSEFUL = frozenset("use design intend try attempt agree aim leverage utilize employ abuse".split())
_TIME = re.compile(
    r"\b(?:1\d{3}|20\d\d)s?\b|\b(?:AD|BCE?|century|January|February|March|April|June|July|August|(?:Septem|Octo|Novem|Decem)ber)\b"
)
_ACTIVE_TAGS = {"is": "VBZ", "are": "VBZ", "was": "VBD", "were": "VBD", "been": "VBN", "be": "VB"}
_SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does"}


class Verb(NamedTuple):
    """A verb of the sentence, in the form of this Penn tag."""

    token: Token
    tag: str


class Draft(NamedTuple):
    """`role` is subject, object, complement, preposition, time, place, reason, means, action, claim, count or owner."""

    statement: Statement
    role: str
    answer: Phrase
    answer_type: AnswerType
    opening: str
    words: Sequence[Word | Verb]


TypeOf = Callable[[Phrase], AnswerType]


def drafts(statement: Statement, type_of: TypeOf) -> Iterator[Draft]:
    yield from _subject_questions(statement, type_of)
    for part in statement.phrases:
        for role, answer, answer_type, opening, left in _answers(part, statement, type_of):
            if part.head.dep_ == "agent" and (active := _active(statement, answer_type)):
                rest = [word for one in statement.phrases if one is not part for word in one.words]
                yield Draft(statement, role, answer, answer_type, opening, [*active, *rest, *_fixed(statement)])
                continue
            is_last = part is statement.phrases[-1] and not statement.fixed
            if len(left) == 1 and left[0] is part.head and not is_last:
                # A preposition is left behind only at the very end: "By what group was it used in 2020?"
                opening, left = f"{part.head.lower_} {'whom' if opening == 'who' else opening}", []
            rest = [word for one in statement.phrases for word in (left if one is part else one.words)]
            yield Draft(
                statement, role, answer, answer_type, opening, [*_inverted(statement), *rest, *_fixed(statement)]
            )


def _fixed(statement: Statement) -> list[Word]:
    return [word for part in statement.fixed for word in part.words]


def _opening(answer_type: AnswerType) -> str:
    return f"what {answer_type.hypernym}" if answer_type.hypernym else "who" if answer_type.is_person else "what"


def _subject_questions(statement: Statement, type_of: TypeOf) -> Iterator[Draft]:
    subject, group = statement.subject, [*statement.helpers, statement.verb]
    rest = [*(word for part in statement.phrases for word in part.words), *_fixed(statement)]
    if len(subject.tokens) < len(subject.words):
        return
    answer_type = type_of(subject)
    agreeing: list[Word | Verb] = list(group)
    if not answer_type.hypernym and not _has_plural_complement(statement):
        finite = _finite(statement)
        agreeing[_place(group, finite)] = _singular(finite)
    yield Draft(statement, "subject", subject, answer_type, _opening(answer_type), [*agreeing, *rest])
    for role, answer, opening, noun in _determiners(subject):
        yield Draft(statement, role, answer, AnswerType(), opening, [*noun, *group, *rest])


def _has_plural_complement(statement: Statement) -> bool:
    return statement.is_copular and any(one.head.dep_ == "attr" and is_plural(one.head) for one in statement.phrases)


def _singular(finite: Word) -> Word | Verb:
    if isinstance(finite, str) or finite.lower_ in _SINGULAR:
        return _SINGULAR.get(str(finite).lower(), finite)
    return Verb(finite, "VBZ") if finite.tag_ == "VBP" else finite


def _finite(statement: Statement) -> Word:
    return next(iter(auxiliaries_of(statement.helpers)), statement.verb)


def _place(words: Sequence[Word], word: Word) -> int:
    return next(place for place, other in enumerate(words) if other is word)


def _inverted(statement: Statement) -> list[Word | Verb]:
    finite, group = _finite(statement), [*statement.helpers, statement.verb]
    if finite is statement.verb and not statement.is_copular:
        assert isinstance(finite, Token)
        do = {"VBD": "did", "VBZ": "does"}.get(finite.tag_, "do")
        return [do, *statement.subject.words, *statement.helpers, Verb(finite, "VB")]
    del group[_place(group, finite)]
    return [finite, *statement.subject.words, *group]


def _active(statement: Statement, agent: AnswerType) -> list[Word | Verb] | None:
    """The verb and subject of a passive as they follow its agent: "has used the tool" of "the tool has been used"."""
    verb, helpers = statement.verb, list(statement.helpers)
    forms = [str(word).lower() for word in helpers]
    be = next((form for form in reversed(forms) if form in _ACTIVE_TAGS), None)
    if isinstance(verb, str) or be is None or statement.is_negated or child(verb, "prt", "oprd", "dobj"):
        return None
    del helpers[forms.index(be)]
    tag = "VBP" if agent.is_plural and _ACTIVE_TAGS[be] == "VBZ" else _ACTIVE_TAGS[be]
    have = "have" if agent.is_plural else "has"
    agreeing = [
        have if str(word).lower() in ("has", "have") and word is _finite(statement) else word for word in helpers
    ]
    return [*agreeing, Verb(verb, tag), *statement.subject.words]


_Answer = tuple[str, Phrase, AnswerType, str, Sequence[Word]]


def _answers(part: Phrase, statement: Statement, type_of: TypeOf) -> Iterator[_Answer]:
    """Each answer in a phrase of the verb, and what stays behind.

    Only these paths are followed, so nothing is taken out of a subject, a conjunct, a relative or adverbial clause, a
    nested preposition or a quotation.
    """
    head = part.head
    if head.dep_ in ("dobj", "attr", "oprd") or isinstance(statement.verb, str):
        if head.pos_ in (*NOUNS, "NUM") or is_name(head):
            yield from _noun_answers(part, statement, type_of)
    elif head.dep_ in ("prep", "agent", "dative") and not child(head, "conj"):
        yield from _preposition_answers(part, statement, type_of)
    elif head.dep_ == "npadvmod" and _is_time(part):
        yield "time", part, AnswerType(), "when", []
    elif (
        head.dep_ == "ccomp"
        and head.head.lemma_ in _REPORTING
        and child(head, "nsubj", "nsubjpass")
        and child(head, "mark")
    ):
        yield "claim", part, AnswerType(), "what", []
    elif head.dep_ in ("advcl", "xcomp"):
        yield from _clause_answers(part, statement, type_of)


def _noun_answers(part: Phrase, statement: Statement, type_of: TypeOf) -> Iterator[_Answer]:
    head = part.head
    if head.dep_ == "dobj":
        if _has_acting_object(head.head) or any(one.pos_ != "ADP" for one in children(head.head, "dative")):
            return
        yield "object", part, (kind := type_of(part)), _opening(kind), []
        for role, answer, opening, noun in _determiners(part):
            yield role, answer, AnswerType(), " ".join([opening, *map(str, noun)]), []
        return
    is_person = statement.is_copular and any(
        type_of(one).is_person
        for one in (statement.subject, part)
        if is_name(statement.subject.head) or is_name(one.head)
    )
    yield "complement", part, AnswerType(), "who" if is_person else "what", []
    of = child(head, "prep")
    owner = of and of.lower_ == "of" and child(of, "pobj")
    if owner and is_name(owner) and not head.conjuncts and (inner := phrase(owner)).tokens[-1] == part.tokens[-1]:
        yield "preposition", inner, (kind := type_of(inner)), _opening(kind), part.without(inner).words


def _determiners(part: Phrase) -> Iterator[tuple[str, Phrase, str, Sequence[Word]]]:
    """Questions for the number or the named owner of a short noun phrase."""
    head = part.head
    if head.conjuncts or len(part.words) > 6:
        return
    for modifier in children(head, "nummod", "poss"):
        answer = phrase(modifier, leave=children(modifier, "case"))
        noun = [token for token in part.tokens if token.i > modifier.right_edge.i]
        if part.tokens[0] != answer.tokens[0] or modifier.i > head.i:
            continue
        if modifier.dep_ == "nummod" and head.tag_ == "NNS" and modifier.like_num and not _is_time(answer):
            yield "count", answer, "how many", noun
        elif modifier.dep_ == "poss" and is_name(modifier):
            yield "owner", answer, "whose", noun


def _preposition_answers(part: Phrase, statement: Statement, type_of: TypeOf) -> Iterator[_Answer]:
    preposition, word = part.head, part.head.lower_
    if word in _MEANS and (clause := child(preposition, "pcomp")) and clause.tag_ == "VBG":
        yield "means", part, AnswerType(), "how", []
    if part.tokens[0].lower_ in ("because", "due") or [str(one) for one in part.words[:3]] == ["in", "order", "to"]:
        yield "reason", part, AnswerType(), "why", []
        return
    if not (noun := child(preposition, "pobj")) or part.tokens[0] != preposition:
        return
    answer = phrase(noun)
    if _is_time(answer) and word in _TIME_PREPOSITIONS:
        # Half of a span of time is no answer.
        if not (word == "from" and any(one.head.lower_ in ("to", "through", "until") for one in statement.phrases)):
            yield "time", part, AnswerType(), _TIME_PREPOSITIONS[word], []
        return
    if _is_time(answer) or len(part.tokens) != len(answer.tokens) + 1:
        return
    kind, verb = type_of(answer), preposition.head
    follows_verb = all(one.pos_ in ("ADV", "PART") or one.dep_ == "prt" for one in verb.doc[verb.i + 1 : preposition.i])
    follows_verb = follows_verb and preposition.i > verb.i
    is_site = follows_verb and verb.lemma_ in _HAPPENS_SOMEWHERE and word in ("in", "at", "within", "inside")
    if (is_site and not (kind.is_place and kind.hypernym)) or (
        kind.is_place and word in _PLACE_PREPOSITIONS and not kind.hypernym
    ):
        yield "place", part, kind, "where", []
    elif word in _MEANS and preposition.dep_ != "agent":
        yield "means", part, AnswerType(), "how", []
    elif word in _STRANDED or (word in _STRANDED_AFTER_VERB and (follows_verb or kind.is_place or word == "as")):
        role = "object" if follows_verb or kind.is_place or preposition.dep_ == "agent" else "preposition"
        yield role, answer, kind, _opening(kind), [preposition]


def _clause_answers(part: Phrase, statement: Statement, type_of: TypeOf) -> Iterator[_Answer]:
    head, opening = part.head, part.tokens[0].lower_
    if opening == "because":
        yield "reason", part, AnswerType(), "why", []
    elif opening == head.lower_ == "using" and not statement.is_copular:
        yield "means", part, AnswerType(), "how", []
    elif opening in ("to", "in") and str(child(head, "aux")).lower() == "to" and head.pos_ == "VERB":
        verb = head.head
        if verb.lemma_ in _PURPOSEFUL:
            yield "action", part, AnswerType(), "what", ["to", "do"]
        elif child(verb, "dobj", *(["nsubjpass"] if head.dep_ == "advcl" else [])) and not (
            statement.is_copular or _has_acting_object(verb)
        ):
            yield "reason", part, AnswerType(), "why", []
        if head.dep_ == "xcomp" and not child(head, "conj") and not child(verb, "dobj"):
            for inner in (phrase(one) for one in children(head, "dobj")):
                for role, answer, kind, words, _ in _answers(inner, statement, type_of):
                    yield role, answer, kind, words, part.without(inner).words


def _has_acting_object(verb: Token) -> bool:
    """As in "enables a program to run", where the object is also the subject of what follows."""
    return verb.lemma_ in _CAUSATIVES and bool(child(verb, "xcomp", "ccomp", "advcl"))


def _is_time(part: Phrase) -> bool:
    is_labelled = part.head.ent_type_ in ("DATE", "TIME") or not part.head.is_alpha or part.head.lower_ == "end"
    return is_labelled and bool(_TIME.search(" ".join(map(str, part.words))))
