"""What the name of some data stands for: files, a public data set or rows in memory."""

import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import CBQGError, require_choice
from .beir import beir_pairs, is_beir_folder
from .files import file_type
from .layouts import SPLIT_NAMES
from .licences import card_licence
from .public import NAMED, Collection, hub_collection, native_gooaq
from .tables import TABLE_TYPES

logger = logging.getLogger(__name__)

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")
_GOOAQ_FILES = ("gooaq.jsonl", "gooaq.json", "gooaq.jsonl.gz")


def locate(data: Any) -> Collection:
    if isinstance(data, Mapping):
        for name in data:
            require_choice("A split's name", name, tuple(SPLIT_NAMES))
        return Collection([(SPLIT_NAMES[name], rows) for name, rows in data.items()], *origin(data.get("train")))
    if not isinstance(data, str | os.PathLike):
        return Collection([("train", data)], *origin(data))
    path, name = Path(data), os.fspath(data)
    for file in path, *(path / file_name for file_name in _GOOAQ_FILES):
        if file.name in _GOOAQ_FILES and file.is_file():
            return native_gooaq(file)
    if is_beir_folder(path):
        return Collection([("train", beir_pairs(path))])
    if path.is_dir():
        return Collection(_folder_parts(path), licence=card_licence(name, "dataset"))
    if path.exists():
        return Collection([("train", path)])
    if name.lower() in NAMED:
        return NAMED[name.lower()]()
    if isinstance(data, str) and _HUB_ID.fullmatch(name) and file_type(path) not in TABLE_TYPES:
        return hub_collection(name)
    raise CBQGError(f"There is no file or folder {name}.")


def origin(rows: Any) -> tuple[str | None, str | None]:
    """The public name and the licence that `load_pairs` left in a `Dataset`."""
    info = getattr(rows, "info", None)
    name = (getattr(info, "homepage", None) or "").partition("huggingface.co/datasets/")[2]
    return name or None, getattr(info, "license", None) or None


def split_of_file(path: Path) -> str | None:
    """The split that a table's name gives, as in train.csv, faq_dev.jsonl or test-00001.parquet."""
    if path.name.startswith((".", "~$")) or file_type(path) not in TABLE_TYPES:
        return None
    named = {SPLIT_NAMES[word] for word in re.findall("[a-z]+", path.name.lower()) if word in SPLIT_NAMES}
    return named.pop() if len(named) == 1 else None


def _folder_parts(folder: Path) -> list[tuple[str, Path]]:
    for place in folder, folder / "data":
        tables = [path for path in sorted(place.glob("[!.]*")) if file_type(path) in TABLE_TYPES]
        if parts := [(split, path) for path in tables if (split := split_of_file(path))]:
            if others := [path.name for path in tables if not split_of_file(path)]:
                logger.warning("Left out, as they are not named after a split: %s.", ", ".join(others))
            return parts
    raise CBQGError(f"{folder} has no file named after a split, such as train.csv or test.jsonl.")
