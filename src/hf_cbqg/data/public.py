"""Data sets on the Hub, and the paper's by name."""

import heapq
import itertools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CBQGError, first_line
from .files import text_blocks
from .layouts import SPLIT_NAMES, Row, is_gooaq_list
from .licences import WIKIHOW_LICENCE, card_licence
from .tables import json_values

logger = logging.getLogger(__name__)

GOOAQ_TRAINING_PAIRS = 200_000
GOOAQ_LICENCE = "gooaq-non-commercial"
_MOST_HUB_ROWS = 5_000_000


class Collection(NamedTuple):
    """Files or rows, each with its split; and the public name and licence of the data, where it has them."""

    parts: list[tuple[str, Any]]
    name: str | None = None
    licence: str | None = None


def hub_splits(name: str) -> dict[str, Iterator[Row]]:
    """The rows of each split of `OWNER/NAME` or `OWNER/NAME:CONFIGURATION`."""
    import datasets

    repository, _, configuration = name.partition(":")
    try:
        splits = datasets.load_dataset(repository, configuration or None)
    except Exception as error:  # Failures of the network, the Hub and each file format share no base class.
        raise CBQGError(
            f"There is no file or folder {name}, and it did not load from the Hub: {first_line(error)}."
        ) from error
    if (count := sum(splits.num_rows.values())) > _MOST_HUB_ROWS:
        raise CBQGError(f"{name} has {count:,} rows; the limit is {_MOST_HUB_ROWS:,}. Pass a part of it from Python.")
    return {
        split: (row for batch in rows.data.to_batches(1000) for row in batch.to_pylist())
        for split, rows in splits.items()
    }


def hub_collection(name: str) -> Collection:
    splits = hub_splits(name)
    parts = [(SPLIT_NAMES[split], rows) for split, rows in splits.items() if split in SPLIT_NAMES]
    if not parts and len(splits) == 1:
        parts = [("train", rows) for rows in splits.values()]
    elif others := [split for split in splits if split not in SPLIT_NAMES]:
        logger.warning("%s: left out the splits %s.", name, ", ".join(others))
    repository = name.partition(":")[0]
    return Collection(parts, repository, card_licence(repository, "dataset"))


def _snippets(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if row.get("answer") and not is_gooaq_list(row))


def _gooaq() -> Collection:
    logger.info(
        "GooAQ-S: the first %d snippets of allenai/gooaq's train split, and its held-out ones.", GOOAQ_TRAINING_PAIRS
    )
    splits = hub_splits("allenai/gooaq")
    parts = [
        (SPLIT_NAMES[split], itertools.islice(_snippets(rows), GOOAQ_TRAINING_PAIRS if split == "train" else None))
        for split, rows in splits.items()
    ]
    return Collection(parts, "allenai/gooaq", GOOAQ_LICENCE)


def native_gooaq(path: Path) -> Collection:
    """GooAQ's own file, which is too large to hold. A `split.json` beside it gives the splits and the order."""
    split_file = path.with_name("split.json")
    if not split_file.is_file():
        logger.info("No split.json is beside %s, so its first snippets are split here, not as in the paper.", path.name)
        rows = itertools.islice(_snippets(_streamed_rows(path)), GOOAQ_TRAINING_PAIRS)
        return Collection([("train", rows)], "allenai/gooaq", GOOAQ_LICENCE)
    try:
        (ids,) = json_values(text_blocks(split_file), split_file)
        similarity = {row_id: float(value) for row_id, value in ids.pop("train")}
        held_out = {row_id: SPLIT_NAMES[split] for split in ("dev", "test") for row_id in ids[split]}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise CBQGError(f"{split_file} is not GooAQ's list of train, dev and test ids.") from error
    splits: dict[str, list[Row]] = {"validation": [], "test": []}

    def training_rows() -> Iterator[Row]:
        for row in _snippets(_streamed_rows(path)):
            if row.get("id") in held_out:
                splits[held_out[row["id"]]].append(row)
            elif row.get("id") in similarity:
                yield row

    # GooAQ's smaller training sets take the rows that are least like the held-out ones.
    train = heapq.nsmallest(GOOAQ_TRAINING_PAIRS, training_rows(), key=lambda row: similarity[row["id"]])
    return Collection([("train", train), *splits.items()], "allenai/gooaq", GOOAQ_LICENCE)


def _streamed_rows(path: Path) -> Iterator[Row]:
    for row in json_values(text_blocks(path, any_size=True), path):
        if not isinstance(row, dict):
            raise CBQGError(f"Each row of {path} must be an object with named columns.")
        yield row


def _eli5() -> Collection:
    logger.info("ELI5: KILT's test split has no answers, so its validation split is the test split here.")
    splits = hub_splits("facebook/kilt_tasks:eli5")
    return Collection([("train", splits["train"]), ("test", splits["validation"])], "facebook/kilt_tasks")


def _wikisum() -> Collection:
    logger.info("WikiSum has no questions; as pairs, each article's title stands for one, and its summary answers it.")
    parts = [(SPLIT_NAMES[split], rows) for split, rows in hub_splits("d0rj/wikisum").items()]
    return Collection(parts, "d0rj/wikisum", WIKIHOW_LICENCE)


def wikisum_rows() -> Iterator[Row]:
    return ({"summary": row["summary"]} for rows in hub_splits("d0rj/wikisum").values() for row in rows)


def _wikicqa() -> Collection:
    raise CBQGError(
        "WikiCQA was never released, and there is no folder wikicqa here. "
        "Build it from saved wikiHow pages: cbqg data build-wikicqa PAGES --output wikicqa"
    )


NAMED = {"wikicqa": _wikicqa, "gooaq-s": _gooaq, "eli5": _eli5, "wikisum": _wikisum}
