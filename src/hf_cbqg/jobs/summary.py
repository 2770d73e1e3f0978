"""The counts that close a job."""

import dataclasses
import logging
from collections import Counter

from ..documents.blocks import Kind

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class Summary:
    count: int
    min_score: float
    passages: int = 0
    questions: int = 0
    low: int = 0
    short: int = 0
    resumed: int = 0
    left_out: Counter[Kind] = dataclasses.field(default_factory=Counter)

    def add(self, found: int, kept: int) -> None:
        self.passages += 1
        self.questions += kept
        self.low += found - kept
        self.short += found < self.count

    @property
    def reasons(self) -> str:
        return ", ".join(f"{kind} ({count:,})" for kind, count in self.left_out.most_common())

    def log(self, other_files: int) -> None:
        logger.info("Wrote %d questions for %d passages.", self.questions, self.passages)
        if self.resumed:
            logger.info("An earlier run had done %d of the passages.", self.resumed)
        if self.left_out:
            logger.warning("Left out %d passages: %s.", self.left_out.total(), self.reasons)
        if other_files:
            logger.warning("Left out %d files of kinds that cannot be read.", other_files)
        if self.low:
            logger.warning("Left out %d questions that scored under %g.", self.low, self.min_score)
        if self.short:
            logger.warning("%d passages gave fewer than %d distinct, well-formed questions.", self.short, self.count)
