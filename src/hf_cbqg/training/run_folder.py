"""A run's output folder: whose it is, and where its unfinished work lies."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from accelerate import PartialState
from transformers.trainer import TRAINER_STATE_NAME

from ..errors import CBQGError

RECORD_NAME = "training.json"
FORMAT_VERSION = 1
_WORK_NAME = "unfinished"
# What applied in the releases that did not yet record these.
_UNRECORDED = {"label_smoothing": 0.0}


class RunFolder:
    """`path`, for the run with the `chosen` settings and no other. A run keeps the `defaults` that it began with."""

    def __init__(self, path: Path, chosen: dict[str, Any], defaults: dict[str, Any]) -> None:
        self.path, self.work = path, path.absolute() / _WORK_NAME
        self._chosen, self.settings = chosen, chosen | defaults

    def finished_record(self) -> dict[str, Any] | None:
        """The record of this run if it is finished. Raises if the folder holds anything but this run."""
        for file in self.path / RECORD_NAME, self.work / RECORD_NAME:
            if file.is_file():
                record = _read_json(file)
                self._check_same_run(record)
                self.settings |= _UNRECORDED | record["settings"]
                return record if file.parent == self.path else None
        # A run killed before it wrote its settings leaves only a lock and a draft.
        leftovers = {self.work, self.work / "lock", self.work / f"{RECORD_NAME}.draft"}
        if self.path.is_file() or any(entry.absolute() not in leftovers for entry in self.path.rglob("*")):
            raise CBQGError(f"{self.path} already holds other files; name a new or empty folder as the output.")
        return None

    def _check_same_run(self, record: dict[str, Any]) -> None:
        if record.get("format_version") != FORMAT_VERSION:
            raise CBQGError(f"{self.path} holds a {RECORD_NAME} that this version did not write; name another output.")
        earlier = record["settings"]
        if changed := [name for name, value in self._chosen.items() if earlier.get(name) != value]:
            differences = ", ".join(f"{name} was {earlier.get(name)!r}" for name in changed)
            raise CBQGError(f"{self.path} holds a different run ({differences}); name another output, or delete it.")

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Mark the folder as this run's, and keep a second copy of the command out of it."""
        ranks = PartialState()
        ranks.wait_for_everyone()
        with contextlib.ExitStack() as held:
            if ranks.is_main_process:
                try:
                    self.work.mkdir(parents=True, exist_ok=True)
                    held.enter_context(filelock.FileLock(self.work / "lock", timeout=0))
                except filelock.Timeout:
                    raise CBQGError(f"Another process is training in {self.path}.") from None
                except OSError as error:
                    raise CBQGError(f"Cannot write to {self.path}: {error.strerror}.") from error
                self.finished_record()  # Another run may have come first.
                self._write_record(self.work, {})
            ranks.wait_for_everyone()
            yield
        if ranks.is_main_process:
            shutil.rmtree(self.work)

    def finish(self, results: dict[str, Any]) -> dict[str, Any]:
        return self._write_record(self.path, results)

    def _write_record(self, folder: Path, results: dict[str, Any]) -> dict[str, Any]:
        record = {"format_version": FORMAT_VERSION, "settings": self.settings, **results}
        draft = self.work / f"{RECORD_NAME}.draft"
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        draft.replace(folder / RECORD_NAME)
        return record


def last_checkpoint(folder: Path) -> Path | None:
    """The newest checkpoint that was written to its end. The Trainer writes its state file last."""
    whole = {_read_json(file).get("global_step", 0): file.parent for file in folder.glob(f"*/{TRAINER_STATE_NAME}")}
    whole.pop(0, None)
    return whole[max(whole)] if whole else None


def _read_json(file: Path) -> dict[Any, Any]:
    """The file's object, or an empty one if it holds none."""
    try:
        content = json.loads(file.read_bytes())
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}
