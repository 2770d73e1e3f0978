"""Making forum titles and search queries into well-written questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from hf_cbqg.data.text import sentence_spans

_WORD = re.compile(r"[^\W_]+")
_WH = "what|how|why|who|whom|whose|where|when|which"
_AUXILIARY = "is|are|am|was|were|do|does|did|can|could|should|would|will|has|have|may|must"
_OPENING = re.compile(rf"(?:(?:in|at|on|for|to|from|by|if) (?:[^,]+, )?)?(?:{_WH}|{_AUXILIARY})(?:n't|'s)? ", re.I)
_CONTRACTIONS = {
    word.replace("'", ""): word
    for word in (
        *("don't", "doesn't", "didn't", "can't", "couldn't", "shouldn't", "wouldn't", "won't", "isn't", "aren't"),
        *("wasn't", "weren't", "hasn't", "haven't", "i'm", "i've", "you're", "they're", "that's", "there's"),
    )
}
# Words that a title capitalises but a question seldom does.
_SMALL_WORDS = set(f"{_WH}|{_AUXILIARY}|a|an|the|of|in|on|to|for|and|or|it|you|my|be|not|with|that|this".split("|"))


def repair(question: str) -> str | None:
    """The question with its punctuation mended, or None if it is not one direct question."""
    text = question.replace("\u2019", "'").strip(" ?.!")
    text = _WORD.sub(lambda word: _CONTRACTIONS.get(word[0], word[0]), text)
    text = re.sub(r"^(what|who|where|how)'?s\b", r"\1 is", text, flags=re.I)
    text = re.sub(r"^(how|where) to\b", r"\1 do I", text, flags=re.I)
    text = re.sub(r"^(what|when) to\b", r"\1 should I", text, flags=re.I)
    text = re.sub(r" +([,;:])", r"\1", text)
    if not _OPENING.match(text) or re.search(r"[?!;] |\w\w\. ", text):
        return None
    return text + "?"


class Capitaliser:
    """Gives a lower-case question the capitals that its answer uses, or else those that most `texts` use."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._usual = _spellings(texts)

    def __call__(self, question: str, answer: str) -> str:
        if question[1:].replace(" I ", " ").islower():
            own, words = _spellings([answer]), _WORD.findall(question.lower())
            spelled = iter([self._spell(words, place, own, answer) for place in range(len(words))])
            question = _WORD.sub(lambda _: next(spelled), question)
        question = re.sub(r"\bi\b(?![.-])", "I", question)
        return question[0].upper() + question[1:]

    def _spell(self, words: list[str], place: int, own: dict[str, Counter[str]], answer: str) -> str:
        word, before, after = words[place], words[place - 1] if place else "", "".join(words[place + 1 : place + 2])
        if word in _SMALL_WORDS or word == "s":
            return word
        if seen := own.get(f"{before} _{word}") or own.get(f"_{word} {after}") or own.get(word):
            return word if seen[word] else seen.most_common(1)[0][0]
        for key in f"{before} _{word}", f"_{word} {after}", word:
            seen = self._usual.get(key)
            if seen and (key == word or (seen.total() > 1 and not _SMALL_WORDS & set(key.split()))):
                spelling, count = seen.most_common(1)[0]
                return spelling if count >= 0.7 * seen.total() else word
        # Seen only at the start of a sentence, if at all: a rare word, and so most likely a name.
        return next((other for other in _WORD.findall(answer) if other.lower() == word), word)


def _spellings(texts: Iterable[str]) -> dict[str, Counter[str]]:
    """How each word is written inside sentences: alone, and (marked by "_") beside each neighbour."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for words in _sentences(texts):
        lower = [word.lower() for word in words] + [""]
        for place in range(1, len(words)):
            word = lower[place]
            for key in word, f"{lower[place - 1]} _{word}", f"_{word} {lower[place + 1]}":
                counts[key][words[place]] += 1
    return counts


def _sentences(texts: Iterable[str]) -> Iterator[list[str]]:
    for text in texts:
        for start, end in sentence_spans(text):
            yield from map(_WORD.findall, re.split(r": | - ", text[start:end]))
