"""A job from its first passage to its summary: batching, resuming, asking and writing."""

import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..documents.asking import Method
from ..documents.blocks import Kind
from ..documents.inputs import Inputs
from ..documents.passages import Passage, fit, screened
from ..errors import CBQGError
from .journal import Journal, Results
from .outputs import Entry, open_output
from .ranks import Ask, Ranks
from .records import Question, passage_id
from .summary import Summary

# Batches grow from this size, so that the first results come soon.
_FIRST_BATCH = 128
_MOST_READ_AHEAD = 16
# A retriever's corpus has no use for these.
_NO_CONTENT = (Kind.HEADING, Kind.NAVIGATION)


@dataclasses.dataclass
class Job:
    inputs: Inputs
    method: Method
    ask: Ask
    ranks: Ranks
    summary: Summary
    unit: str | None
    language: str | None
    batch_size: int | None
    output: tuple[Path, str] | None
    journal: Journal | None
    settings: dict[str, Any]

    def start(self) -> Iterator[Question]:
        """Read up to the first passage now, so that input with none fails at once."""
        if self.journal:
            self.journal.check_same_job(self.settings)
        batches, first = self._batches(), list[list[Passage]]()
        while not (first and _askable(first[-1])) and len(first) < _MOST_READ_AHEAD:
            if (batch := next(batches, None)) is None:
                self.inputs.raise_faults()
                reasons = f", only {self.summary.reasons}" if self.summary.left_out else ""
                raise CBQGError(f"The input has no passage to ask about{reasons}.")
            first.append(batch)
        return self._run(itertools.chain(first, batches))

    def _passages(self) -> Iterator[Passage]:
        for whole in self.inputs.passages(self.unit):
            whole = screened(whole, self.language)
            if whole.kind is Kind.PROSE:
                yield from fit(whole, self.method.fits)
            else:
                self.summary.left_out[whole.kind] += 1
                yield from [whole] if whole.text and whole.kind not in _NO_CONTENT else []

    def _batches(self) -> Iterator[list[Passage]]:
        """They depend on the input alone, so a resumed or spread job rounds as a plain one does."""
        passages, size = self._passages(), self.batch_size or _FIRST_BATCH
        while batch := list(itertools.islice(passages, size)):
            yield batch
            size = self.batch_size or min(2 * size, self.method.window)

    def _run(self, batches: Iterator[list[Passage]]) -> Iterator[Question]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.ranks.leading())
            stack.enter_context(self._explained())
            if self.journal:
                stack.enter_context(self.journal.opened(self.settings))
            write = self.output and stack.enter_context(open_output(*self.output))
            progress = stack.enter_context(tqdm(unit="passage", leave=False, disable=None))
            for batch, results in self._results(batches):
                entries = list(self._entries(batch, results))
                if write:
                    write(entries)
                share = self.inputs.share_read
                progress.total = share and round(self.summary.passages / share)
                progress.update(len(results))
                progress.clear()  # The caller may print.
                yield from (question for entry in entries for question in entry.questions)
                progress.refresh()
        self.summary.log(self.inputs.other_files)
        self.inputs.raise_faults()

    def _results(self, batches: Iterator[list[Passage]]) -> Iterator[tuple[list[Passage], Results]]:
        if self.journal:
            for batch in batches:
                if (results := self.journal.replay(_digest(batch))) is None:
                    batches = itertools.chain([batch], batches)
                    break
                self.summary.resumed += len(results)
                yield batch, results
        while group := list(itertools.islice(batches, self.ranks.count)):
            for batch, results in zip(group, self.ranks.share(self.ask, list(map(_askable, group))), strict=True):
                if self.journal:
                    self.journal.record(_digest(batch), results)
                yield batch, results

    def _entries(self, batch: list[Passage], results: Results) -> Iterator[Entry]:
        remaining = iter(results)
        for passage in batch:
            questions = []
            if passage.kind is Kind.PROSE:
                found = next(remaining)
                good = [one for one in found if one.score >= self.summary.min_score]
                questions = [Question.about(passage, one, self.method.name) for one in good]
                self.summary.add(len(found), len(good))
            title = " > ".join(dict.fromkeys(filter(None, (passage.title, passage.section))))
            yield Entry(passage_id(passage), title, passage.text, questions)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not (self.journal and self.output):
                raise
            cause = error.strerror or error
            raise CBQGError(f"Cannot write {self.output[0]}: {cause}. The same command will resume the job.") from error


def _askable(batch: Iterable[Passage]) -> list[Passage]:
    return [passage for passage in batch if passage.kind is Kind.PROSE]


def _digest(batch: list[Passage]) -> str:
    return hashlib.sha256(ascii(batch).encode()).hexdigest()[:32]
