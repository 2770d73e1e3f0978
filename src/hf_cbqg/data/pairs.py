"""Question-answer pairs from files, the Hub or memory."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import CBQGError, require_choice
from .columns import Column, Record, pick_columns
from .layouts import SPLIT_NAMES, SPLITS
from .locating import locate
from .public import Collection
from .splitting import Pair, hold_out, pair_keys
from .tables import read_table

if TYPE_CHECKING:
    from datasets import DatasetDict

logger = logging.getLogger(__name__)

QUESTION = Column("--question-column", ("question", "questions", "q", "query", "prompt", "front"))
ANSWER = Column("--answer-column", ("answer", "answers", "a", "response", "completion", "back"))
_SPLIT = Column("", ("split", "fold"), required=False)


def load_pairs(
    data: Any, *, question_column: str | None = None, answer_column: str | None = None, encoding: str | None = None
) -> "DatasetDict":
    """The splits `train`, `validation` and `test`, each with the columns `question` and `answer`.

    Args:
        data: A table file; a folder of them, named after their splits; a Hub id; "wikicqa", "gooaq-s", "eli5" or
            "wikisum"; a `Dataset` or list of rows; or a mapping from split names to those. Missing splits are taken
            from `train`.
        question_column: Its name, if it is none of the usual ones. Likewise `answer_column`.
        encoding: The files' encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    from datasets import Dataset, DatasetDict, DatasetInfo  # Slow to import, and the other readers do without.

    collection = locate(data)
    splits = _completed(read_splits(collection, question_column, answer_column, encoding))
    homepage = f"https://huggingface.co/datasets/{collection.name}" if collection.name else ""
    origin = {"homepage": homepage, "license": collection.licence or ""}
    return DatasetDict({name: Dataset.from_list(splits[name], info=DatasetInfo(**origin)) for name in SPLITS})


def show(
    data: Any, *, question_column: str | None = None, answer_column: str | None = None, encoding: str | None = None
) -> list[Pair]:
    """The pairs of `data` as they were understood, each with its `split` if the data has splits of its own."""
    splits = read_splits(locate(data), question_column, answer_column, encoding)
    if list(splits) == ["train"]:
        return splits["train"]
    return [pair | {"split": name} for name, pairs in splits.items() for pair in pairs]


def load_split(data: Any, split: str, **options: Any) -> list[Pair]:
    """One split of `load_pairs(data)`, or "all" the pairs. A file such as test.csv is that split, whole."""
    require_choice("split", split, (*SPLITS, "all"))
    given = read_splits(locate(data), **options)
    is_file = isinstance(data, str | os.PathLike) and Path(data).is_file()
    if split == "all" or (is_file and SPLIT_NAMES.get(Path(data).name.lower().partition(".")[0]) == split):
        return [pair for pairs in given.values() for pair in pairs]
    if split != "train" and split in given:
        return given[split]
    pairs = _completed(given)[split]
    logger.info(
        "Using the %d pairs of the %s split, as training makes it; --split all uses them all.", len(pairs), split
    )
    return pairs


def read_splits(
    collection: Collection,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> dict[str, list[Pair]]:
    """The whole pairs of each split that the data itself has."""
    columns = QUESTION.named(question_column), ANSWER.named(answer_column), _SPLIT
    splits: dict[str, list[Pair]] = {}
    for name, source in collection.parts:
        if isinstance(source, str | os.PathLike):
            label, records = str(source), read_table(Path(source), columns, encoding)
        else:
            label = f"the {name} split of {collection.name or 'the data'}"
            records = pick_columns(source, columns, label)
        complete = _complete_records(records, label)
        own_splits = [SPLIT_NAMES.get(split.strip().lower(), "") for _, (_, _, split) in complete]
        if len(collection.parts) > 1 or not all(own_splits):
            if len(collection.parts) == 1 and any(own_splits):
                row, (_, _, split) = complete[own_splits.index("")]
                raise CBQGError(f"{label}, row {row}, has the split {split!r}; use train, validation or test.")
            own_splits = [name] * len(complete)
        for split, (_, (question, answer, _)) in zip(own_splits, complete, strict=True):
            splits.setdefault(split, []).append({"question": question.strip(), "answer": answer.strip()})
    if not splits:
        raise CBQGError("No row of the data has both a question and an answer.")
    return splits


def _complete_records(records: Iterable[Record], source: str) -> list[Record]:
    complete, left_out = [], defaultdict[str, list[int]](list)
    for row, cells in records:
        lacking = "no question" if not cells[0].strip() else "no answer" if not cells[1].strip() else None
        if lacking:
            left_out[lacking].append(row)
        else:
            complete.append((row, cells))
    for lacking, rows in left_out.items():
        logger.warning("%s: left out %d rows with %s; the first is row %d.", source, len(rows), lacking, rows[0])
    return complete


def _completed(splits: dict[str, list[Pair]]) -> dict[str, list[Pair]]:
    if "train" not in splits:
        raise CBQGError(f"The data has no train split, only: {', '.join(splits)}.")
    if given := [pair for name in splits if name != "train" for pair in splits[name]]:
        trained_on = {key for pair in splits["train"] for key in pair_keys(pair)}
        if shared := sum(not trained_on.isdisjoint(pair_keys(pair)) for pair in given):
            logger.warning("%d held-out pairs share a question or an answer with the train split.", shared)
    missing = [name for name in ("test", "validation") if name not in splits]
    if not missing:
        return splits
    if given:
        logger.info("The data has no %s split, so one is held out from its train split.", missing[0])
    return splits | hold_out(splits["train"], missing)
