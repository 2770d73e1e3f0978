"""A results file under review: what was decided about each question, and exporting those that were kept."""

import dataclasses
from collections import Counter, defaultdict
from pathlib import Path

from ..data.columns import Column
from ..data.tables import read_table
from ..entries import add_entry, read_entries
from ..errors import CBQGError, require_choice
from .outputs import FORMATS, SUFFIXES, Entry, open_output
from .records import FIELDS, Question

ACCEPTED, REJECTED, UNDECIDED = "accepted", "rejected", "undecided"
_NUMBERS = {"start": int, "end": int, "page": int, "score": float}
_OPTIONAL = ("page", "section", "context")


class Review:
    """The decisions are in a file beside the results, which are only read."""

    def __init__(self, path: Path) -> None:
        self.path, self._log = path, path.with_name(f"{path.name}.decisions")
        self.questions = _read_questions(path)
        self._decided = {entry["id"]: entry for entry in read_entries(self._log, "id", "decision", "question")}

    def decision(self, question: Question) -> str:
        return self._decided.get(question.id, {}).get("decision", UNDECIDED)

    def wording(self, question: Question) -> str:
        return self._decided.get(question.id, {}).get("question", question.question)

    def counts(self) -> Counter[str]:
        return Counter(map(self.decision, self.questions))

    def decide(self, question: Question, decision: str, wording: str | None = None) -> None:
        require_choice("decision", decision, (ACCEPTED, REJECTED, UNDECIDED))
        if not (wording := " ".join((self.wording(question) if wording is None else wording).split())):
            raise CBQGError("A question cannot be empty; reject it instead.")
        entry = {"id": question.id, "decision": decision, "question": wording}
        add_entry(self._log, entry)
        self._decided[question.id] = entry

    def export(self, format: str, with_undecided: bool = False) -> tuple[Path, int]:
        """Write the kept questions beside the results, under a new name; return it and their number."""
        require_choice("format", format, FORMATS)
        kept = (ACCEPTED, UNDECIDED) if with_undecided else (ACCEPTED,)
        by_passage = defaultdict(list)
        for question in self.questions:
            by_passage[question.passage_id].append(question)
        entries = [
            Entry(
                passage_id,
                questions[0].section,
                " ".join(dict.fromkeys(one.context or one.answer for one in questions)),
                [
                    dataclasses.replace(one, question=self.wording(one))
                    for one in questions
                    if self.decision(one) in kept
                ],
            )
            for passage_id, questions in by_passage.items()
        ]
        if not (count := sum(len(entry.questions) for entry in entries)):
            raise CBQGError("No question has been kept yet.")
        names = (f"{self.path.stem}-kept-{number}{SUFFIXES[format] or ''}" for number in range(1, 10**6))
        output = next(path for path in map(self.path.with_name, names) if not path.exists())
        try:
            with open_output(output, format) as write:
                write(entries)
        except OSError as error:
            raise CBQGError(f"Cannot write {output}: {error.strerror}.") from error
        return output, count


def _value(name: str, cell: str) -> str | float | None:
    """A spreadsheet may have saved a number with a decimal comma or point."""
    if not cell or name not in _NUMBERS:
        return cell or None
    try:
        return _NUMBERS[name](float(cell.replace(",", ".")))
    except (ValueError, OverflowError):
        raise ValueError(f"a record has {cell[:40]!r} as its {name}") from None


def _read_questions(path: Path) -> list[Question]:
    columns = [Column("", [name], required=name == "question") for name in FIELDS]
    advice = "review a .jsonl, .csv or .parquet file that `cbqg generate` wrote"
    questions: list[Question] = []
    try:
        for _, cells in read_table(path, columns):
            fields = dict(zip(FIELDS, cells, strict=True))
            if missing := [name for name, cell in fields.items() if not cell and name not in _OPTIONAL]:
                raise ValueError(f"record {len(questions) + 1} has no {missing[0]}")
            values = {name: _value(name, cell) for name, cell in fields.items()}
            questions.append(Question(**values))  # type: ignore[arg-type]
    except ValueError as error:
        cause = str(error).partition(" Add a header")[0].rstrip(".")
        raise CBQGError(f"Cannot review {path}: {cause}; {advice}.") from error
    if not questions:
        raise CBQGError(f"{path} has no questions; {advice}.")
    if len({question.id for question in questions}) < len(questions):
        raise CBQGError(f"{path} has the same id twice, so its decisions could not be told apart.")
    return questions
