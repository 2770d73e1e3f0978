"""The result of generating: a question, and where its answer stands."""

import dataclasses
import hashlib
import json
from typing import Self

from ..documents.asking import Asked
from ..documents.passages import Passage


@dataclasses.dataclass(frozen=True)
class Question:
    """`answer` is exactly `text[start:end]` of the source's text. `score` is from 0 to 1, and higher is better."""

    id: str
    passage_id: str
    question: str
    answer: str
    source: str
    start: int
    end: int
    page: int | None
    section: str | None
    method: str
    context: str | None
    score: float

    @classmethod
    def about(cls, passage: Passage, asked: Asked, method: str) -> Self:
        answer, its_id = passage.part(asked.start - passage.start, asked.end - passage.start), passage_id(passage)
        return cls(
            id=_identifier(its_id, asked.question),
            passage_id=its_id,
            question=asked.question,
            answer=answer.text,
            source=passage.source,
            start=answer.start,
            end=answer.end,
            page=answer.page,
            section=passage.section,
            method=method,
            context=asked.context,
            score=round(asked.score, 4),
        )

    def to_json(self) -> str:
        return json.dumps(vars(self), allow_nan=False)


FIELDS = [field.name for field in dataclasses.fields(Question)]


def passage_id(passage: Passage) -> str:
    return _identifier(passage.source, passage.start, passage.text)


def _identifier(*parts: str | int) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()
