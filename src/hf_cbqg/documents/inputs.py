"""A job's inputs as one stream of passages."""

import contextlib
import hashlib
import itertools
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..data.columns import Column, Record, pick_columns
from ..data.files import STANDARD_INPUT, check_text, file_type, opened
from ..data.tables import TABLE_TYPES, read_table
from ..errors import CBQGError
from .blocks import Kind
from .passages import Passage
from .plain import paragraphs
from .reading import DOCUMENT_TYPES, extract_text, is_markdown, read_outline

logger = logging.getLogger(__name__)

_TYPES = (*DOCUMENT_TYPES, *TABLE_TYPES)
_TEXT = Column("--text-column", ("text", "answer", "summary"))
_ID = Column("--id-column", ("id",), required=False)
# A file whose fault lies within so many passages gives none, rather than some.
_CHECKED_FIRST = 1024

Input = Path | tuple[str, Iterable[Mapping[str, Any]]]


class Inputs:
    """Iterating gives every passage once. A file that cannot be read is noted in `faults`, and the rest go on.

    Args:
        inputs: A file or folder name, "-", "wikisum" or a `Dataset`; or several of those.
        outputs: The job's own files and folders, which are not inputs.
    """

    def __init__(
        self, inputs: Any, outputs: Sequence[Path], text_column: str | None, id_column: str | None, encoding: str | None
    ) -> None:
        self._columns, self._encoding = (_TEXT.named(text_column), _ID.named(id_column)), encoding
        self.faults: list[str] = []
        self.other_files, self._is_one_file = 0, False
        self._own = _file_ids(outputs)
        self._record_ids: set[int] = set()
        distinct: dict[str, Input] = {}
        for place, named in enumerate([inputs] if _is_one_input(inputs) else inputs):
            for item in self._expanded(named, place):
                distinct.setdefault(os.path.realpath(item) if isinstance(item, Path) else item[0], item)
        self._items = list(distinct.values())
        self._is_one_file = len(self._items) == 1
        self._sizes = [item.stat().st_size if _is_file(item) else 0 for item in self._items]  # type: ignore[union-attr]
        self._total_size = sum(self._sizes) if all(map(_is_file, self._items)) else 0
        self._bytes_read = 0

    def _expanded(self, item: Any, place: int) -> Iterable[Input]:
        if hasattr(item, "column_names") and not isinstance(item, Mapping):
            return [(f"dataset{place + 1 if place else ''}", item)]
        if not isinstance(item, str | os.PathLike):
            raise CBQGError(f"An input must be a file's name or a Dataset, but one is a {type(item).__name__}.")
        path = Path(item)
        if str(path) == "wikisum" and not os.path.lexists(path):
            from ..data.public import wikisum_rows

            return [("wikisum", wikisum_rows())]
        if str(path) != STANDARD_INPUT:
            try:
                path.stat()
            except OSError as error:
                raise CBQGError(f"Cannot read {str(path)[:300]}: {error.strerror}.") from error
            if path.is_file() and _file_ids([path]) & self._own:
                return []  # As when a pattern such as *.jsonl matches the output.
        if path.is_dir():
            return self._walk(path, set())
        if file_type(path) not in (*_TYPES, ""):
            raise CBQGError(f"{path} is not a kind of file that can be read; save it as one of: {', '.join(_TYPES)}.")
        return [path]

    def _walk(self, folder: Path, seen: set[tuple[int, int]]) -> Iterator[Path]:
        seen |= _file_ids([folder])
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            self._note(f"Cannot read {folder}: {error.strerror}.")
            return
        for path in entries:
            # "~$" starts the lock file of a document that is open in Office.
            if path.name.startswith((".", "~$")) or (ids := _file_ids([path])) & self._own:
                continue
            if path.is_dir():
                yield from [] if ids & seen else self._walk(path, seen)
            elif file_type(path) in _TYPES and (path.is_file() or not path.exists()):
                yield path
            else:
                self.other_files += 1

    def digest(self) -> str:
        """Changes with the name or content of any file."""
        total = hashlib.sha256()
        for item in self._items:
            total.update(os.fsencode(item if isinstance(item, Path) else item[0]) + b"\0")
            if isinstance(item, Path) and _is_file(item):
                with contextlib.suppress(CBQGError), opened(item) as file:
                    total.update(hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()

    @property
    def share_read(self) -> float | None:
        """A guess from the sizes of the files, if all inputs are files."""
        return self._bytes_read / self._total_size if self._total_size and self._bytes_read else None

    def passages(self, unit: str | None) -> Iterator[Passage]:
        for item, size in zip(self._items, self._sizes, strict=True):
            end = self._bytes_read + size
            try:
                passages = self._read(item, unit)
                for passage in itertools.chain(list(itertools.islice(passages, _CHECKED_FIRST)), passages):
                    self._bytes_read = min(end, self._bytes_read + len(passage.text))
                    yield from passage.sentences() if unit == "sentence" and passage.kind is Kind.PROSE else [passage]
            except CBQGError as error:
                self._note(str(error))
            self._bytes_read = end

    def raise_faults(self) -> None:
        if self.faults:
            count = f"{len(self.faults)} inputs could not be read to the end; the first: " if self.faults[1:] else ""
            raise CBQGError(count + self.faults[0])

    def _note(self, fault: str) -> None:
        self.faults.append(fault)
        if not self._is_one_file:  # Its error will say the same.
            logger.warning("%s", fault)

    def _read(self, item: Input, unit: str | None) -> Iterator[Passage]:
        if not isinstance(item, Path):
            yield from self._records(item[0], pick_columns(item[1], self._columns, item[0]), unit)
        elif file_type(item) in TABLE_TYPES:
            yield from self._records(_name(item), read_table(item, self._columns, self._encoding, any_size=True), unit)
        elif unit == "record":
            text = check_text(extract_text(item, encoding=self._encoding), str(item))
            yield Passage(_name(item), 0, text, is_markdown=is_markdown(item)).part(0, len(text))
        else:
            yield from _document_passages(item, self._encoding)

    def _records(self, table: str, records: Iterable[Record], unit: str | None) -> Iterator[Passage]:
        for row, (text, name) in records:
            if name := name.strip():
                if hash(name) in self._record_ids:
                    raise CBQGError(f"{table}, row {row}: {name!r} names 2 records, so questions could not be traced.")
                self._record_ids.add(hash(name))
            record = Passage(name or f"{table}:{row}", 0, text, is_record=True)
            if unit == "paragraph" and text.strip():
                yield from (record.part(block.start, block.end) for block in paragraphs([text], table))
            else:
                yield record.part(0, len(text))


def _document_passages(path: Path, encoding: str | None) -> Iterator[Passage]:
    blocks, title, page_starts = read_outline(path, encoding)
    name, markdown, section = _name(path), is_markdown(path), None
    for block in blocks:
        if block.kind is Kind.HEADING:
            heading = " ".join(block.text.split())
            title, section = title or (heading if block.level == 1 and section is None else None), heading or None
        text = check_text(block.text, name) if block.kind is Kind.PROSE else block.text
        yield Passage(name, block.start, text, block.kind, title, section, markdown, page_starts=page_starts)


def _name(path: Path) -> str:
    """Bytes of a file's name that are not UTF-8 could not be written out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _is_one_input(inputs: Any) -> bool:
    return isinstance(inputs, str | Mapping) or hasattr(inputs, "column_names") or not isinstance(inputs, Iterable)


def _is_file(item: Input) -> bool:
    return isinstance(item, Path) and str(item) != STANDARD_INPUT and item.is_file()


def _file_ids(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """What identifies each existing file under any name. "-" is the file that standard output goes to."""
    ids = set()
    for path in paths:
        with contextlib.suppress(OSError, AttributeError):
            status = os.fstat(sys.stdout.fileno()) if str(path) == "-" else path.stat()
            ids.add((status.st_dev, status.st_ino))
    return ids
