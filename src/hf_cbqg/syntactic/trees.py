"""Phrases of a parse, trimmed of what a simple statement can do without."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from spacy.tokens import Token

from .lexicon import is_ordinary_word, senses

# A word of the sentence, or one that a rule supplies.
Word = Token | str

NOUNS = ("NOUN", "PROPN")
CONDITIONS = frozenset(
    "if unless when whenever once until provided providing assuming where wherever except only".split()
)
_PAUSES = (",", "--", "-", "\u2013", "\u2014", ";", ":")
_EXAMPLES = ("including", "such", "as", "like", "especially", "notably", "e.g.", "particularly")
_PARTITIVES = frozenset(
    """one set kind type sort piece variety range number series collection form pair couple lot suite version class
    amount majority most much many""".split()
)


class Phrase(NamedTuple):
    head: Token
    words: Sequence[Word]

    @property
    def tokens(self) -> list[Token]:
        return tokens_of(self.words)

    def without(self, part: "Phrase") -> "Phrase":
        gone = {token.i for token in part.tokens}
        return self._replace(words=[word for word in self.words if isinstance(word, str) or word.i not in gone])


def tokens_of(words: Iterable[Word]) -> list[Token]:
    return [word for word in words if not isinstance(word, str)]


def auxiliaries_of(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if isinstance(word, str) or word.dep_ in ("aux", "auxpass")]


def children(token: Token, *labels: str) -> list[Token]:
    return [child for child in token.children if child.dep_ in labels]


def child(token: Token, *labels: str) -> Token | None:
    return next((child for child in token.children if child.dep_ in labels), None)


def phrase(head: Token, trim: bool = True, leave: Collection[Token] = ()) -> Phrase:
    """The words under `head`, less those under `leave`, and with `trim` less the modifiers that commas set off."""
    words = sorted(_kept(head, trim, leave), key=lambda token: token.i)
    while len(words) > 1 and words[-1].text in (*_PAUSES, ".", "!", "?"):
        words.pop()
    while len(words) > 1 and words[0].text in _PAUSES:
        words.pop(0)
    kept = {word.i for word in words}
    # A comma beside a gap belonged to what was there.
    return Phrase(head, [word for word in words if word.text not in _PAUSES or {word.i - 1, word.i + 1} <= kept])


def _kept(head: Token, trim: bool, leave: Collection[Token]) -> Iterator[Token]:
    pending = [head]
    while pending:
        token = pending.pop()
        yield token
        pending += [one for one in token.children if one not in leave and not (trim and is_aside(one))]


def is_set_off(token: Token) -> bool:
    """Whether a comma or the like stands before the token's phrase."""
    first = token.left_edge
    return first.text in _PAUSES or (first.i > 0 and first.nbor(-1).text in _PAUSES)


def opens_with(token: Token, words: Collection[str]) -> bool:
    return next((one.lower_ in words for one in token.subtree if not one.is_punct), False)


def is_condition(token: Token) -> bool:
    marks = {one.lower_ for one in token.lefts if one.dep_ in ("mark", "advmod")} | {token.lower_}
    opening = token.doc[token.left_edge.i : token.left_edge.i + 3].text.lower()
    return token.dep_ != "relcl" and (
        bool(marks & CONDITIONS) or opening.startswith(("as long as", "in case", "given"))
    )


def is_aside(token: Token) -> bool:
    if token.i < token.head.i or not is_set_off(token) or is_condition(token):
        return False
    if token.dep_ == "prep":
        return opens_with(token, (*_EXAMPLES, "with", "based", "regardless"))
    return token.dep_ in ("relcl", "acl", "advcl", "parataxis") or (token.dep_ == "appos" and is_apposition(token))


def is_apposition(token: Token) -> bool:
    """The parser also gives the label to items of lists, and to stacked modifiers."""
    has_article = any(one.dep_ in ("det", "poss") for one in token.lefts)
    is_listed = token.head.dep_ == "conj" or (token.conjuncts and not has_article)
    if token.head.ent_type_ == token.ent_type_ == "GPE":  # "Horsham, Sussex"
        return False
    return is_set_off(token) and token.pos_ in NOUNS and not is_listed and has_article != is_name(token)


def is_name(token: Token) -> bool:
    """A sentence's first word has its capital anyway, and the tagger often takes it for an ordinary word."""
    if token.i or not token.text[0].isupper() or not token.text[1:].islower():
        return any(map(str.isupper, token.text)) and token.text not in ("I", "A")
    if token.is_stop:
        return False
    if token.pos_ not in (*NOUNS, "ADJ", "X", "NUM", "INTJ") and not token.dep_.startswith("nsubj"):
        return False
    if not is_ordinary_word(token.lower_):
        return token.tag_ not in ("JJ", "NNS") or bool(senses(token.text, "a"))
    if token.dep_ in ("compound", "amod", "nmod"):
        return len(token.doc) > 1 and token.nbor().text.istitle() and token.head.text[0].isupper()
    return token.tag_ == "NNP"


def is_plural(head: Token) -> bool:
    joined = child(head, "cc")
    return (
        head.tag_ in ("NNS", "NNPS") or head.lower_ in ("they", "we", "you") or bool(joined and joined.lower_ == "and")
    )


def inner_noun(head: Token) -> Token:
    """The noun that says what "one of", "a set of" and the like are about."""
    of = child(head, "prep")
    inner = of and of.lower_ == "of" and child(of, "pobj")
    return inner_noun(inner) if inner and (head.lemma_.lower() in _PARTITIVES or head.pos_ in ("NUM", "PRON")) else head
