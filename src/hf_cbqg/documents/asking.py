"""What a job needs of a method that writes questions for passages."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from .passages import Passage


class Asked(NamedTuple):
    """A question, and the offsets of its answer in the source's text."""

    question: str
    score: float
    start: int
    end: int
    context: str | None = None


class Method(Protocol):
    name: str
    language: str
    # Its defaults.
    unit: str | None
    count: int
    min_score: float
    window: int  # The passages that it is best given at once.
    settings: dict[str, Any]  # All that its results depend on.

    def fits(self, passage: Passage) -> bool:
        """Whether it can read the whole passage."""

    def ask(self, passages: Sequence[Passage], count: int) -> list[list[Asked]]:
        """Up to `count` distinct questions for each passage, best first."""
