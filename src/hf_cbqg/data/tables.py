"""The wanted columns of a table file in any of the usual formats, all as text."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import CBQGError, first_line
from .columns import Column, Record, find_header, pick_cells, pick_columns
from .files import MAX_FILE_BYTES, check_size, file_type, joined, opened, text_blocks
from .formulas import from_spreadsheet
from .workbooks import WORKBOOK_TYPES, workbook_cells

_JSON = (".json", ".jsonl", ".ndjson")
TABLE_TYPES = (".csv", ".tsv", *WORKBOOK_TYPES, *_JSON, ".parquet")
_WHOLE_OBJECT_LINE = re.compile(r"\s*\{.*\}[^\S\n]*\n\s*\{")
# Numbers stay as they were written.
_JSON_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_table(
    path: Path, columns: Sequence[Column], encoding: str | None = None, any_size: bool = False
) -> Iterator[Record]:
    """The records, read as they are consumed. `any_size` lifts the size limit from the formats that can stream."""
    kind = file_type(path)
    if kind in WORKBOOK_TYPES:
        return enumerate(workbook_cells(path, columns), 1)
    if kind == ".parquet":
        return pick_columns(_parquet_rows(path, any_size), columns, str(path))
    # Excel's "Unicode Text" is a tab-separated .txt file.
    if kind not in (*TABLE_TYPES, ".txt"):
        raise CBQGError(f"{path} is not a table that can be read; save it as one of: {', '.join(TABLE_TYPES)}.")
    blocks = text_blocks(path, encoding, any_size)
    if not (first := next(blocks, "")).strip():
        raise CBQGError(f"{path} is empty.")
    if kind in _JSON:
        return pick_columns(json_values(itertools.chain([first], blocks), path), columns, str(path))
    return enumerate(_delimited_cells(first, blocks, columns, path), 1)


def json_values(blocks: Iterator[str], path: Path) -> Iterator[Any]:
    """Each JSON value of the text, whether it holds one document or one on each line."""
    lines_before = 0
    for text in blocks:
        if not lines_before and not _WHOLE_OBJECT_LINE.match(text):
            text = joined(itertools.chain([text], blocks), path)
        end = 0
        while (start := json.decoder.WHITESPACE.match(text, end).end()) < len(text):  # type: ignore[attr-defined]
            try:
                value, end = _JSON_DECODER.raw_decode(text, start)
            except json.JSONDecodeError as error:
                raise CBQGError(f"{path}, line {lines_before + error.lineno}, is not JSON: {error.msg}.") from None
            except RecursionError:
                raise CBQGError(f"{path} is nested too deeply.") from None
            yield value
        lines_before += text.count("\n")


def _parquet_rows(path: Path, any_size: bool) -> Iterator[dict[str, Any]]:
    import pyarrow
    from pyarrow import parquet

    with opened(path) as stream:
        try:
            file = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
            check_size(max(sizes, default=0) if any_size else sum(sizes), path)
            for batch in file.iter_batches(1024):
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError) as error:
            raise CBQGError(f"{path} is not a whole Parquet file: {first_line(error)}.") from error


def _delimited_cells(first: str, blocks: Iterator[str], columns: Sequence[Column], path: Path) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiters = ",;\t|" if file_type(path) == ".csv" else "\t,;|"
    headers = {delimiter: find_header(_reader([first[: 2**20]], delimiter), columns) for delimiter in delimiters}
    delimiter = max(delimiters, key=lambda mark: (headers[mark][0], -headers[mark][1], len(headers[mark][2])))
    _, place, header = headers[delimiter]
    reader = _reader(itertools.chain([first], blocks), delimiter, strict=True)
    is_ours = "passage_id" in header  # In anyone else's file, a leading apostrophe is part of the text.

    def rows() -> Iterable[list[str]]:
        for row in itertools.islice(reader, place + 1, None):
            if "".join(row[len(header) :]).strip():
                raise CBQGError(
                    f"{path}, line {reader.line_num}, has more cells than the header; "
                    f"quote the cells that hold {delimiter!r}."
                )
            yield list(map(from_spreadsheet, row)) if is_ours else row

    try:
        yield from pick_cells(rows(), header, columns, str(path))
    except csv.Error as error:
        raise CBQGError(f"{path} has a stray or unclosed quotation mark by line {reader.line_num}.") from error


def _reader(blocks: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    lines = itertools.chain.from_iterable(map(io.StringIO, blocks))
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
