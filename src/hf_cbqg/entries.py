"""A file of entries that only grows, so that a kill loses none that was added."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import CBQGError

FORMAT_VERSION = 1


def add_entry(path: Path, entry: dict[str, Any]) -> None:
    try:
        with path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            # After a line that was cut short, start a new one.
            opening = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(opening + json.dumps({"format_version": FORMAT_VERSION} | entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise CBQGError(f"Cannot write {path}: {error.strerror}.") from error


def read_entries(path: Path, *fields: str) -> Iterator[dict[str, Any]]:
    """Oldest first, without lines that were cut short. Each must have the `fields`."""
    for line in path.read_bytes().splitlines() if path.exists() else ():
        entry = None
        with contextlib.suppress(ValueError, RecursionError):
            entry = json.loads(line)
        if entry is None:
            continue
        if not isinstance(entry, dict) or entry.get("format_version") != FORMAT_VERSION or set(fields) - entry.keys():
            raise CBQGError(f"{path} was not written by this version of hf_cbqg; upgrade it, or move the file.")
        yield entry
