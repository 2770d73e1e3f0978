"""Results as people read them on a terminal."""

import logging
import re
import textwrap
from typing import Any

_MEASURES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "rougeLsum": "ROUGE-Lsum"}
_MEASURES |= {"retrieval": "retrieved, %", "distinct": "distinct, %"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """The text on one line, unable to drive the terminal."""
    return _CONTROL.sub("\ufffd", " ".join(text.split()))


class PlainFormatter(logging.Formatter):
    """Notices name users' files."""

    def format(self, record: logging.LogRecord) -> str:
        return plain(record.getMessage())


def excerpt(text: str) -> str:
    return textwrap.shorten(plain(text), 100, placeholder=" ...")


def question_lines(question: Any) -> str:
    place = plain(question.source) + (f", page {question.page}" if question.page else "")
    return f"{question.score:.2f}  {plain(question.question)}\n      {place}: {excerpt(question.answer)}"


def scores_table(report: dict[str, Any]) -> str:
    columns = {"model": report} | {name: report[name] for name in ("against", "difference") if name in report}
    rows = [[f"{report['pairs']:,} pairs", *(f"{name} (95% interval)" for name in columns)]]
    for key, label in _MEASURES.items():
        if key not in report:  # A run's record holds the measures of the release that made it.
            continue
        cells = ["{:.2f} ({:.2f} to {:.2f})".format(s[key], *s["intervals"][key]) for s in columns.values()]
        rows.append([label, *cells])
    return "\n".join((row[0].ljust(14) + "".join(cell.ljust(28) for cell in row[1:])).rstrip() for row in rows)


def sample_lines(sample: dict[str, str]) -> str:
    return "".join(f"\n{name + ':':11}{excerpt(text)}" for name, text in sample.items())


def outline(report: dict[str, Any]) -> str:
    """One line for each entry."""
    values = (
        ", ".join(f"{k} {v}" for k, v in entry.items()) if isinstance(entry, dict) else str(entry)
        for entry in report.values()
    )
    return "".join(f"{name.replace('_', ' '):20}{plain(value)}\n" for name, value in zip(report, values, strict=True))
