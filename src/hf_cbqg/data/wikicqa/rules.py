"""The paper's rules for which pairs to keep. Duplicates are dropped by the store, which has seen the other pairs."""

import re

from ..text import first_word, sentence_spans

DUPLICATE = "duplicate"
NO_QUESTION_MARK = "no question mark"
OTHER_FIRST_WORD = "other first word"
SHORT_ANSWER = "short answer"
ONLY_A_REFERENCE = "only a reference"
RULES = (DUPLICATE, NO_QUESTION_MARK, OTHER_FIRST_WORD, SHORT_ANSWER, ONLY_A_REFERENCE)

_FIRST_WORDS = frozenset(
    "how what can is do why are does where when should will did which who would "
    "if about for as could in after at while to am has any".split()
)
_FEWEST_ANSWER_WORDS = 8
# The paper gives no test for a reference. Ours: a sentence that sends the reader to a page, to do nothing there.
_PAGE = re.compile(
    r"\b(?:articles?|wikihow|web ?sites?|web ?page|this (?:link|page|site|guide))\b|https?://|www\.", re.I
)
_SENDS = re.compile(
    r"\b(?:see|read|reading|check|refer|visit|look|consult|follow|try|go to|found|find|listed|described|explained"
    r"|outlined|mentioned|covered|has|here)\b",
    re.I,
)
_STEP_THERE = re.compile(
    r"\b(?:and|then) (?:click|select|enter|choose|sign|log|download|type|fill|order|apply)\b", re.I
)
_MOST_FILLER_WORDS = 3


def broken_rule(question: str, answer: str) -> str | None:
    """The first of `RULES` that removes the pair."""
    if not question.endswith("?"):
        return NO_QUESTION_MARK
    if first_word(question) not in _FIRST_WORDS:
        return OTHER_FIRST_WORD
    if len(answer.split()) < _FEWEST_ANSWER_WORDS:
        return SHORT_ANSWER
    return ONLY_A_REFERENCE if _only_refers(answer) else None


def _only_refers(answer: str) -> bool:
    if not _PAGE.search(answer):
        return False
    sentences = [answer[start:end] for start, end in sentence_spans(answer)]
    return all(_is_reference(sentence) for sentence in sentences if len(sentence.split()) > _MOST_FILLER_WORDS)


def _is_reference(sentence: str) -> bool:
    sends = _SENDS.search(sentence) or "://" in sentence
    return bool(_PAGE.search(sentence) and sends and not _STEP_THERE.search(sentence))
