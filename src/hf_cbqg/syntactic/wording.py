"""A draft's words as one line of text."""

from collections.abc import Mapping

from spacy.tokens import Token

from .lexicon import inflect
from .movement import Draft, Verb
from .paraphrase import Synonym
from .trees import Word, is_name

_IN_FULL = {"n't": "not", "n\u2019t": "not", "ca": "can", "wo": "will", "'re": "are", "'ll": "will", "'ve": "have"}
_CLOSING = (",", ")", "'s", "\u2019s", "%", ";", ":")


def question_text(draft: Draft, synonyms: Mapping[int, Synonym]) -> str:
    text = line([draft.opening, *draft.words], synonyms).replace(" can not ", " cannot ")
    return text[0].upper() + text[1:] + "?"


def line(words: list[Word | Verb], synonyms: Mapping[int, Synonym]) -> str:
    """Neighbours in the sentence keep their spacing."""
    dropped = {one.particle.i for one in synonyms.values() if one.particle}
    text = ""
    before: Token | None = None
    for word in words:
        token = word.token if isinstance(word, Verb) else None if isinstance(word, str) else word
        if token is not None and token.i in dropped:
            continue
        spelt = _spelt(word, synonyms)
        if token is not None and before is not None and before.i == token.i - 1:
            is_attached = not before.whitespace_ and spelt == token.text
        else:
            is_attached = spelt in _CLOSING
        text += spelt if is_attached or not text else f" {spelt}"
        before = token
    return text


def _spelt(word: Word | Verb, synonyms: Mapping[int, Synonym]) -> str:
    if isinstance(word, str):
        return word
    token, tag = word if isinstance(word, Verb) else (word, word.tag_)
    if token.i in synonyms:
        return inflect(synonyms[token.i].lemma, tag)
    if isinstance(word, Verb):
        return inflect(_lemma(token), tag)
    if token.dep_ in ("aux", "auxpass", "neg", "ROOT") and token.lower_ in _IN_FULL:
        return _IN_FULL[token.lower_]
    return token.lower_ if token.i == 0 and token.text != "I" and not is_name(token) else token.text


def _lemma(verb: Token) -> str:
    """The lemmatiser takes "founded" for a form of "find"."""
    return "found" if verb.lower_ in ("founded", "founds") else verb.lemma_.lower()
