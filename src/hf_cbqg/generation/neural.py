"""The neural method, as a job uses it."""

import re
import textwrap
from collections.abc import Sequence

from ..data.language import ENGLISH
from ..data.text import normalise, under_headings
from ..documents.asking import Asked
from ..documents.passages import Passage
from ..tokens import tokenize
from .choosing import UNRELATED
from .writer import Writer

# Headings may take this many characters for each token of the model's limit.
_HEADING_ROOM = 0.6
# In characters, as an average over a passage.
_LONGEST_TOKEN = 16
_SECTION_NUMBER = re.compile(r"^\d{1,2}(?:\.\d+)*\.? ")


class NeuralMethod:
    name = "neural"
    unit: str | None = None
    count = 1
    min_score = UNRELATED

    def __init__(self, writer: Writer, decoding: str, seed: int, headings: bool | None) -> None:
        if headings is None:
            headings = getattr(writer.model.config, "reads_headings", False)
        self._writer, self._decoding, self._seed, self._headings = writer, decoding, seed, headings
        self.window, self.language = writer.window, getattr(writer.model.config, "language", ENGLISH)
        self.settings = {"model": writer.identity, "decoding": decoding, "seed": seed, "headings": headings}

    def fits(self, passage: Passage) -> bool:
        text, limit = self._model_input(passage), self._writer.source_limit
        if len(text) > _LONGEST_TOKEN * limit:
            return False
        # A token has at least one byte, so short passages need no counting.
        return len(text.encode()) + 2 <= limit or len(tokenize(self._writer.tokenizer, [text])[0]) <= limit

    def ask(self, passages: Sequence[Passage], count: int) -> list[list[Asked]]:
        texts = list(map(self._model_input, passages))
        written = self._writer.write(texts, count, decoding=self._decoding, seed=self._seed)
        return [
            [Asked(question, score, passage.start, passage.end) for question, score in ranked if score]
            for passage, ranked in zip(passages, written, strict=True)
        ]

    def _model_input(self, passage: Passage) -> str:
        if not self._headings:
            return passage.prose
        width = int(_HEADING_ROOM * self._writer.source_limit / 2)
        named = (_SECTION_NUMBER.sub("", text) for text in (passage.title, passage.section) if text)
        headings = (textwrap.shorten(text, width, placeholder="") for text in named)
        return under_headings(passage.prose, list({normalise(text): text for text in headings if text}.values()))
