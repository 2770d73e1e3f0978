"""How likely a question is to be fluent, clear without its text, and worth asking: from 0 to 1."""

import itertools
import math
from collections.abc import Iterator, Sequence

from spacy.tokens import Token

from ..data.text import FUNCTION_WORDS, stems
from .hypernyms import UNINFORMATIVE
from .movement import Draft, Verb
from .simplification import defined_kind
from .trees import NOUNS, child, inner_noun, is_name, tokens_of

# Any of these puts a question under the default threshold of 0.5.
_FATAL, _GRAVE = 0.1, 0.4
_ROLES = {"subject": 0.95, "object": 0.95, "complement": 1.0, "time": 1.0, "place": 0.95, "reason": 0.85, "means": 0.9}
_ROLES |= {"action": 0.9, "claim": 0.8, "count": 0.9, "owner": 0.7, "preposition": 0.65}
_POINTING = frozenset("this these those such here then latter former above below same aforementioned".split())
_SPEAKERS = frozenset("i me my we us our".split())
_EMPTY_VERBS = frozenset(
    "be have do include contain provide feature involve take make get give allow enable show".split()
)
_WEAK_VERBS = _EMPTY_VERBS | frozenset(
    "use develop write link attribute believe know carry cover comprise mention note report propose leave".split()
)
_QUANTIFIERS = ("multiple", "several", "various", "some", "many", "significant", "numerous")
_EMPTY_NOUNS = frozenset(
    "thing way ability capability use variety number lot time case example order place part".split()
)
_UNINFORMATIVE_STEMS = set(stems(" ".join(UNINFORMATIVE)))
_LONG_QUESTION, _LONG_ANSWER = 18, 22


def score(draft: Draft) -> float:
    words = tokens_of(word.token if isinstance(word, Verb) else word for word in draft.words)
    has_subject = draft.role == "subject"
    factors = [_ROLES[draft.role], draft.statement.trust, clarity(words, has_subject), *_answer_faults(draft, words)]
    return math.prod([*factors, *_structure_faults(draft), *_parse_faults(draft), *_openness_faults(draft, words)])


def clarity(words: Sequence[Token], asks_for_subject: bool = False) -> float:
    """The part of the score that needs only the words after the question's opening."""
    return math.prod([*_context_faults(words, asks_for_subject), *_shape_faults(words)])


def _context_faults(words: Sequence[Token], asks_for_subject: bool) -> Iterator[float]:
    places = {word.i for word in words}
    has_antecedent, has_object = asks_for_subject, False
    for word in words:
        is_personal = word.tag_ in ("PRP", "PRP$") and word.lower_ not in ("you", "your", "yourself", "one")
        is_object = word.lower_ in ("it", "them", "him") and not word.dep_.startswith("nsubj")
        if (
            word.lower_ in _SPEAKERS
            or (is_personal and not (has_object if is_object else has_antecedent))
            or _points([word])
        ):
            yield _FATAL
        elif word.tag_ == "DT" and word.dep_ != "det":
            yield _GRAVE
        elif word.lower_ in ("the", "that", "other", "another", "both") and word.dep_ in ("det", "amod"):
            noun = word.head
            limits = [
                one for one in noun.children if one.i in places and one.dep_ not in ("det", "punct", "cc", "case")
            ]
            if not is_name(noun) and not any(one != word for one in limits):
                yield _GRAVE if noun.dep_.startswith("nsubj") else 0.75
        has_antecedent = has_antecedent or (word.dep_.startswith("nsubj") and word.pos_ != "PRON")
        has_object = has_object or (word.dep_ in ("dobj", "pobj") and word.pos_ != "PRON")


def _shape_faults(words: Sequence[Token]) -> Iterator[float]:
    content = sum(word.pos_ in (*NOUNS, "VERB", "ADJ", "NUM") and word.lemma_ not in _EMPTY_VERBS for word in words)
    has_name = any(map(is_name, words))
    defines = content and all(word.pos_ != "VERB" for word in words)
    if not has_name and not defines:
        yield {0: _FATAL, 1: _FATAL, 2: _GRAVE, 3: 0.75}.get(content, 0.9)
    yield min(1.0, 1 - 0.03 * (len(words) - _LONG_QUESTION)) if len(words) < 40 else _FATAL
    text = "".join(word.text for word in words)
    if text.count("(") != text.count(")") or text.count('"') % 2 or text.count("\u201c") != text.count("\u201d"):
        yield _FATAL
    if any(word.dep_ == "dep" or word.text in (";", ":") for word in words):
        yield _GRAVE
    if any(word.lower_ == after.lower_ for word, after in itertools.pairwise(words)):
        yield _GRAVE
    yield 0.96 ** sum(word.text == "," for word in words)


def _answer_faults(draft: Draft, words: Sequence[Token]) -> Iterator[float]:
    answer, head = draft.answer.tokens, inner_noun(draft.answer.head)
    said = set(stems(" ".join(word.text for word in words)))
    news = set(stems(" ".join(token.text for token in answer))) - FUNCTION_WORDS - set(stems(draft.opening))
    news -= _UNINFORMATIVE_STEMS
    if not news - said or head.pos_ == "PRON" or answer[0].lower_ == "no" or _points(answer[:4]):
        yield _FATAL
    if answer[-1].i - answer[0].i + 1 != len(answer):
        # The slice of the source holds an aside, or worse, some of the question.
        yield _FATAL if any(answer[0].i < word.i < answer[-1].i for word in words) else 0.8
    if draft.role != "complement":
        yield min(1.0, max(_FATAL, 1 - 0.03 * (len(answer) - _LONG_ANSWER)))
    elif head.pos_ not in NOUNS and not is_name(head):
        yield _GRAVE
    if head.pos_ not in NOUNS or any(map(is_name, answer)):
        return
    telling = _telling(answer)
    if len(telling) <= 1 and not draft.answer_type.hypernym:
        yield _GRAVE if draft.role == "subject" or answer[0].dep_ in ("det", "poss") else 0.5
    if head.lemma_ in _EMPTY_NOUNS and len(telling) <= 2:
        yield _GRAVE


def _openness_faults(draft: Draft, words: Sequence[Token]) -> Iterator[float]:
    """Signs that many answers would do."""
    statement, kind = draft.statement, draft.answer_type
    if draft.role in ("subject", "owner") or draft.answer.head.head.dep_ == "agent":
        telling = [word for word in _telling(words) if word.lemma_ not in _WEAK_VERBS and word.ent_type_ != "DATE"]
        names = sum(is_name(word) and word.dep_ != "compound" for word in telling)
        weight = len(telling) + names + any(word.ent_type_ == "DATE" for word in words)
        is_typed = kind.hypernym or kind.is_person
        if weight == 4 and (is_typed or names):
            yield 0.9
        elif weight == 3 and names and is_typed:
            yield 0.8
        elif weight < 5:
            yield _GRAVE
    is_alone = len(statement.phrases) == 1 and not statement.fixed and not isinstance(statement.verb, str)
    if draft.role == "object" and is_alone and draft.opening == "what" and draft.answer.head.dep_ == "dobj":
        yield _GRAVE if draft.answer.head.head.lemma_ in _WEAK_VERBS else 0.8
    answer = draft.answer.tokens
    if not any(map(is_name, answer)) and "such" not in map(str, answer):
        if answer[0].lower_ in _QUANTIFIERS:
            yield _GRAVE
        # "What sheets ...? Ice sheets."
        if kind.hypernym and len(_telling(answer)) == 2 and (draft.role != "subject" or kind.is_person):
            yield 0.5


def _points(words: Sequence[Token]) -> bool:
    return any(word.lower_ in _POINTING and not (word.lower_ == "such" and word.head.lower_ == "as") for word in words)


def _telling(words: Sequence[Token]) -> list[Token]:
    kinds = (*NOUNS, "ADJ", "VERB", "NUM")
    return [word for word in words if word.pos_ in kinds and not word.is_stop and word.lower_ not in UNINFORMATIVE]


def _parse_faults(draft: Draft) -> Iterator[float]:
    """Signs that the parser has misread the sentence."""
    statement = draft.statement
    verb, subject = statement.verb, statement.subject
    if inner_noun(subject.head).pos_ not in (*NOUNS, "PRON") and not is_name(subject.head):
        yield _GRAVE
    if draft.role != "subject" and "," in map(str, subject.words) and not subject.head.conjuncts:
        yield _GRAVE
    if isinstance(verb, str):
        return
    for part in statement.phrases:
        is_bare_preposition = part.head.dep_ == "prep" and not child(part.head, "pobj", "pcomp", "prep", "amod")
        if is_bare_preposition or part.head.dep_ in ("dep", "nmod", "appos", "conj", "cc", "punct", "nummod", "det"):
            yield _GRAVE
        if part.head.dep_ == "npadvmod" and part.head.ent_type_ not in ("DATE", "TIME"):
            yield _GRAVE
    if sum(one.head.dep_ in ("dobj", "attr") for one in statement.phrases) > 1 or (
        verb.dep_ == "ROOT" and subject.tokens[-1].i > verb.i
    ):
        yield _GRAVE
    is_passive = any(isinstance(word, str) or word.lemma_ == "be" for word in statement.helpers)
    if child(verb, "agent") and not is_passive:
        yield _FATAL


def _structure_faults(draft: Draft) -> Iterator[float]:
    statement, role, kind = draft.statement, draft.role, draft.answer_type
    if statement.is_negated:
        yield _GRAVE if role != "reason" else 0.9
    if role == "subject":
        yield 1.0 if kind.hypernym or kind.is_person else 0.75
        if not kind.is_person and any(str(word) in ("his", "her", "himself", "herself") for word in draft.words):
            yield _GRAVE
        # "What is a tool?" would ask for a definition, and "What is big?" for anything at all.
        if statement.is_copular and (defined_kind(statement) or sum(len(one.words) for one in statement.phrases) < 4):
            yield _GRAVE
        if not statement.phrases and not statement.fixed:
            yield _GRAVE
    if role == "complement" and any(not isinstance(word, str) and word.dep_ == "advmod" for word in statement.helpers):
        yield 0.55  # "What is it probably?"
    if role == "complement" and len(statement.phrases) > 1:
        yield _GRAVE
    # The reader must hold all that stands between the question word and its gap.
    if role in ("action", "preposition") or draft.answer.head.head.dep_ == "xcomp":
        before_gap = sum(len(one.words) for one in statement.phrases if one.head.i < draft.answer.tokens[0].i)
        if any(one.head.dep_ == "agent" for one in statement.phrases) or (role != "object" and before_gap > 6):
            yield 0.55
    if role in ("reason", "means", "action"):
        objects = [one.tokens for one in statement.phrases if one.head.dep_ == "dobj"]
        if any(len(_telling(words)) <= 1 < len(words) and words[0].lower_ in UNINFORMATIVE for words in objects):
            yield _GRAVE  # "Why does it provide several mechanisms?"
        if statement.is_copular and len(statement.phrases) == 1:
            yield _GRAVE
    if draft.opening.endswith(" what") and not draft.opening.startswith(("from", "into", "against")):
        yield 0.5  # "At what can ...?"
    was_fronted = not isinstance(statement.verb, str) and draft.answer.head.i < statement.subject.head.i
    if was_fronted and role in ("object", "preposition", "place") and draft.answer.head.sent.root == statement.verb:
        yield 0.6
    if not kind.is_sure:
        yield 0.9
    if role == "object" and not isinstance(statement.verb, str) and statement.verb.lemma_ in _EMPTY_VERBS:
        yield 1.0 if kind.hypernym else 0.75 if len(statement.phrases) > 1 else 0.55
