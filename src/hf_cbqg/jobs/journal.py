"""What an unfinished job has done so far, so that the same job can go on from there."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import filelock

from ..documents.asking import Asked
from ..errors import CBQGError

FORMAT_VERSION = 1
_LOG, _LOCK = "batches.jsonl", "lock"

Results = list[list[Asked]]


class Journal:
    """A line of settings and then one for each batch, in a folder beside `output`. A line cut short is dropped."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self.folder = output.absolute().with_name(f".{output.absolute().name}.unfinished")
        self._file: BinaryIO

    def check_output(self) -> None:
        """Raise unless the output is new, or that of an unfinished job."""
        output = self._output
        is_new = not os.path.lexists(output) or (output.is_dir() and not any(output.iterdir()))
        if not is_new and self._earlier_settings() is None:
            raise CBQGError(f"{output} already exists; move it, or name another output.")
        if not os.access(self.folder.parent, os.W_OK):
            raise CBQGError(f"Cannot write {output}: its folder is missing or read-only.")

    def check_same_job(self, settings: dict[str, Any]) -> None:
        earlier = self._earlier_settings() or settings | {"format_version": FORMAT_VERSION}
        if earlier.get("format_version") != FORMAT_VERSION:
            raise self._refusal("version of hf_cbqg")
        if changed := [name for name, value in settings.items() if earlier.get(name) != value]:
            raise self._refusal(", ".join(changed))

    def _refusal(self, what: str) -> CBQGError:
        return CBQGError(
            f"{self._output} belongs to an unfinished job that differs in its {what}. "
            f"Run that job again, name another output, or delete the output and {self.folder.name} beside it."
        )

    def _earlier_settings(self) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, ValueError), (self.folder / _LOG).open("rb") as file:
            return _read_entry(file)
        return None

    @contextlib.contextmanager
    def opened(self, settings: dict[str, Any]) -> Iterator[None]:
        """Keep other processes out. If the block ends without an error, the job is finished and the journal goes."""
        self.folder.mkdir(exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / _LOCK, thread_local=False).acquire(timeout=0)
        except filelock.Timeout:
            raise CBQGError(f"Another process is writing {self._output}.") from None
        with lock:
            self.check_output()
            self.check_same_job(settings)
            with (self.folder / _LOG).open("a+b") as self._file:
                self._file.seek(0)
                if self._next_entry() is None:
                    self._append({"format_version": FORMAT_VERSION} | settings)
                yield
                if self._next_entry() is not None:
                    raise self._refusal("inputs")
            (self.folder / _LOG).unlink()
        with contextlib.suppress(OSError):  # Another process may have come to look.
            (self.folder / _LOCK).unlink(missing_ok=True)
            self.folder.rmdir()

    def replay(self, digest: str) -> Results | None:
        """The results of the next batch, which must have this digest, if it was done."""
        if (entry := self._next_entry()) is None:
            return None
        if entry["passages"] != digest:
            raise self._refusal("inputs")
        return [[Asked(*fields) for fields in asked] for asked in entry["results"]]

    def record(self, digest: str, results: Results) -> None:
        self._append({"passages": digest, "results": results})

    def _next_entry(self) -> dict[str, Any] | None:
        start = self._file.tell()
        if (entry := _read_entry(self._file)) is None:
            self._file.truncate(self._file.seek(start))
        return entry

    def _append(self, entry: dict[str, Any]) -> None:
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())


def _read_entry(file: BinaryIO) -> dict[str, Any] | None:
    """The next line, if it is whole."""
    with contextlib.suppress(ValueError):
        if (line := file.readline()).endswith(b"\n"):
            return dict(json.loads(line))
    return None
