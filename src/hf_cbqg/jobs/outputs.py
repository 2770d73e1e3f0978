"""Writing questions in each output format."""

import contextlib
import csv
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..data import beir
from ..data.formulas import for_spreadsheet
from ..errors import CBQGError, require_choice
from .records import FIELDS, Question

STANDARD_OUTPUT = "-"
# The first format with a suffix is the one that it implies.
SUFFIXES = {"jsonl": ".jsonl", "csv": ".csv", "parquet": ".parquet", "beir": None, "chat": ".jsonl", "anki": ".txt"}
FORMATS = tuple(SUFFIXES)


class Entry(NamedTuple):
    """A passage and its questions, if it has any."""

    passage_id: str
    title: str | None
    text: str
    questions: Sequence[Question]


Write = Callable[[Sequence[Entry]], None]


def choose_format(output: Path, name: str | None) -> str:
    """`name`, if the output's own name suits it; else the format that its suffix implies."""
    suffix = output.suffix.lower()
    if name is None:
        name = "jsonl" if str(output) == STANDARD_OUTPUT else next((f for f in FORMATS if SUFFIXES[f] == suffix), None)
        if name is None:
            raise CBQGError(f"End {output} in .jsonl, .csv, .parquet or .txt (for Anki), or name its --format.")
    require_choice("format", name, FORMATS)
    if str(output) == STANDARD_OUTPUT:
        if name in ("parquet", "beir"):
            raise CBQGError(f"The {name} format cannot go to standard output; name an --output.")
    elif suffix in SUFFIXES.values() and suffix != SUFFIXES[name]:
        raise CBQGError(f"The {name} format is {SUFFIXES[name] or 'a folder'}, unlike {output}.")
    elif output.is_dir() and name != "beir":
        raise CBQGError(f"{output} is a folder; name a file.")
    return name


@contextlib.contextmanager
def open_output(output: Path, name: str) -> Iterator[Write]:
    """A function that writes a batch. What the files already hold must be the start of what is written."""
    with contextlib.ExitStack() as files:
        if name == "beir":
            (output / beir.JUDGEMENTS).parent.mkdir(parents=True, exist_ok=True)
            paths = (output / part for part in (beir.CORPUS, beir.QUERIES, beir.JUDGEMENTS))
            yield _beir(*(files.enter_context(_continued(path)) for path in paths))
            return
        file = _StandardOutput() if str(output) == STANDARD_OUTPUT else files.enter_context(_continued(output))
        write = files.enter_context(_parquet(file)) if name == "parquet" else _TEXT_FORMATS[name](file)
        yield lambda entries: write([question for entry in entries for question in entry.questions])


class _StandardOutput(io.RawIOBase):
    def write(self, content: Any) -> int:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return len(content)


class _Continued(io.RawIOBase):
    """Checks what is written against the file's content, and appends the rest. So it never overwrites."""

    def __init__(self, path: Path, file: io.FileIO) -> None:
        self._path, self._file = path, file

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        if self.closed:
            return len(content)
        earlier = self._file.read(len(content)) or b""
        if earlier != content[: len(earlier)]:
            self.close()
            raise self.changed()
        rest = memoryview(content)[len(earlier) :]
        while rest:
            rest = rest[self._file.write(rest) :]
        return len(content)

    def changed(self) -> CBQGError:
        return CBQGError(f"{self._path} was changed after its job stopped; move it away, and run the job again.")


@contextlib.contextmanager
def _continued(path: Path) -> Iterator[io.RawIOBase]:
    with path.open("a+b", buffering=0) as file, _Continued(path, file) as continued:
        file.seek(0)
        yield continued
        if file.read(1):
            raise continued.changed()
        os.fsync(file.fileno())


def _json_lines(file: io.RawIOBase, rows: Iterable[dict[str, Any]]) -> None:
    file.write("".join(json.dumps(row) + "\n" for row in rows).encode())


def _table(file: io.RawIOBase, rows: Iterable[Iterable[Any]], dialect: str = "excel") -> None:
    csv.writer(text := io.StringIO(), dialect).writerows(rows)
    file.write(text.getvalue().encode())


def _jsonl(file: io.RawIOBase) -> Callable[[list[Question]], None]:
    return lambda questions: _json_lines(file, map(vars, questions))


def _chat(file: io.RawIOBase) -> Callable[[list[Question]], None]:
    def conversation(one: Question) -> dict[str, Any]:
        return {"messages": [{"role": "user", "content": one.question}, {"role": "assistant", "content": one.answer}]}

    return lambda questions: _json_lines(file, map(conversation, questions))


def _csv(file: io.RawIOBase) -> Callable[[list[Question]], None]:
    def cells(question: Question) -> list[Any]:
        return [for_spreadsheet(value) if isinstance(value, str) else value for value in vars(question).values()]

    file.write("\ufeff".encode())  # Without it, Excel does not read UTF-8.
    _table(file, [FIELDS])
    return lambda questions: _table(file, map(cells, questions))


def _anki(file: io.RawIOBase) -> Callable[[list[Question]], None]:
    """With the id as a note's GUID, importing again updates the cards instead of doubling them."""
    file.write(b"#separator:tab\n#html:false\n#guid column:1\n#columns:GUID\tFront\tBack\n")
    return lambda questions: _table(file, ((one.id, one.question, one.answer) for one in questions), "excel-tab")


_TEXT_FORMATS = {"jsonl": _jsonl, "chat": _chat, "csv": _csv, "anki": _anki}


@contextlib.contextmanager
def _parquet(file: io.RawIOBase) -> Iterator[Callable[[list[Question]], None]]:
    import pyarrow
    from pyarrow import parquet

    types = {"start": "int64", "end": "int64", "page": "int64", "score": "float64"}
    schema = pyarrow.schema([(name, types.get(name, "string")) for name in FIELDS])
    with parquet.ParquetWriter(file, schema) as writer:
        try:
            yield lambda questions: writer.write_table(pyarrow.Table.from_pylist(list(map(vars, questions)), schema))
        except BaseException:
            writer.is_open = False  # A footer would make the part look whole, and keep it from being continued.
            file.close()
            raise


def _beir(corpus: io.RawIOBase, queries: io.RawIOBase, judgements: io.RawIOBase) -> Write:
    def write(entries: Sequence[Entry]) -> None:
        questions = [question for entry in entries for question in entry.questions]
        _json_lines(corpus, ({"_id": one.passage_id, "title": one.title or "", "text": one.text} for one in entries))
        _json_lines(queries, ({"_id": one.id, "text": one.question, "metadata": _place(one)} for one in questions))
        _table(judgements, ((one.id, one.passage_id, 1) for one in questions), "excel-tab")

    _table(judgements, [beir.JUDGEMENT_COLUMNS], "excel-tab")
    return write


def _place(question: Question) -> dict[str, Any]:
    return {name: getattr(question, name) for name in ("source", "start", "end", "page", "score")}
