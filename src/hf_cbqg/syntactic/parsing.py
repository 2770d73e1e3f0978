"""Parsing sentences without their markup and asides, and finding a phrase's place in the source again."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from ..data.text import Span
from ..documents.passages import Passage
from .lexicon import is_ordinary_word
from .resources import parser

# An aside that limits the claim stays, and so does a bracket that is part of a name, as in "main()".
_ASIDE = re.compile(r"\s+\((?![^()]*\b(?:if|unless|not|no|except|only|when|but)\b)[^()]*\)|\[\d+\]")
_KEPT = re.compile(r"\S+\s?")
_BATCH = 128
_STAND_IN = "Google"
_ADJECTIVE_OR_PLURAL = re.compile(r"-[a-z]+$|[A-Z]s$|(?:ing|ic|al|ly|ies)$|^\d")
_ANNOTATIONS = ["HEAD", "DEP", "TAG", "POS", "LEMMA", "ENT_IOB", "ENT_TYPE"]


class Sentence(NamedTuple):
    """`offsets` has the place in `passage.text` of each character of the text that was parsed."""

    passage: Passage
    doc: Doc
    offsets: Sequence[int]

    def span(self, first: Token, last: Token) -> Span:
        """In the source's text."""
        start, end = self.offsets[first.idx], self.offsets[last.idx + len(last) - 1] + 1
        return self.passage.start + start, self.passage.start + end


def parse(passages: Sequence[Passage]) -> Iterator[Sentence]:
    cleaned = list(map(_cleaned, passages))
    for passage, doc, (_, offsets) in zip(passages, parse_texts(text for text, _ in cleaned), cleaned, strict=True):
        yield Sentence(passage, doc, offsets)


def parse_texts(sentences: Iterable[str]) -> Iterator[Doc]:
    docs = ((_as_parsed(doc), doc) for doc in map(parser().make_doc, sentences))
    for parsed, doc in parser().pipe(docs, as_tuples=True, batch_size=_BATCH):
        if parsed is doc:
            yield doc
        elif parsed[:].root.pos_ not in ("VERB", "AUX"):  # The stand-in has misled the parser too.
            yield parser()(_as_one_sentence(doc))
        else:
            doc.from_array(_ANNOTATIONS, parsed.to_array(_ANNOTATIONS))
            for token, stand_in in zip(doc, parsed, strict=True):
                if token.orth != stand_in.orth:
                    token.lemma_, token.tag_, token.pos_ = token.text, "NNP", "PROPN"
            yield doc


def without_asides(text: str) -> str:
    return " ".join(_ASIDE.sub("", text).split())


def _as_parsed(doc: Doc) -> Doc:
    """As one sentence, and with a name that the parser knows in the place of each that would mislead it."""
    words = [_STAND_IN if _is_strange_name(token) else token.text for token in doc]
    if any(word != token.text for word, token in zip(words, doc, strict=True)):
        doc = Doc(doc.vocab, words, [bool(token.whitespace_) for token in doc])
    return _as_one_sentence(doc)


def _as_one_sentence(doc: Doc) -> Doc:
    for token in doc[1:]:
        token.is_sent_start = False
    return doc


def _is_strange_name(token: Token) -> bool:
    if not any(map(str.isupper, token.text)) or token.is_stop or _ADJECTIVE_OR_PLURAL.search(token.text):
        return False
    if token.i:
        return not token.has_vector and not token.text.istitle()
    opens_a_definition = token.doc[1:3].text in ("is a", "is an")
    return not token.has_vector or not token.text.istitle() or (opens_a_definition and is_ordinary_word(token.lower_))


def _cleaned(passage: Passage) -> tuple[str, list[int]]:
    prose = passage.prose
    blanked = _ASIDE.sub(lambda aside: "\0" * len(aside[0]), prose.rstrip())
    places = [place for word in _KEPT.finditer(blanked) for place in range(*word.span()) if blanked[place] != "\0"]
    in_source = _aligned(prose, passage.text)
    return "".join(" " if prose[at].isspace() else prose[at] for at in places), [in_source[at] for at in places]


def _aligned(prose: str, source: str) -> Sequence[int]:
    """The place in `source` of each character of `prose`, which is `source` without its markup."""
    if (start := source.find(prose)) >= 0:
        return range(start, start + len(prose))
    places: list[int] = []
    for _, first, last, start, end in difflib.SequenceMatcher(None, prose, source, autojunk=False).get_opcodes():
        places += (min(start + step, max(start, end - 1), len(source) - 1) for step in range(last - first))
    return places
