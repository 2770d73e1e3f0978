"""WikiCQA's `datasets` builder, and the data set folder that it is written to."""

import contextlib
import logging
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import datasets
from tqdm.auto import tqdm

from ...cards import render_card
from ...errors import CBQGError, require_extra
from ...folders import FileName, new_folder
from ..columns import Column
from ..files import file_type
from ..licences import WIKIHOW_LICENCE
from ..pairs import ANSWER, QUESTION
from ..tables import TABLE_TYPES, read_table
from .store import COLUMNS, Store

logger = logging.getLogger(__name__)

# Each configuration's table in the store, and its folder.
_CONFIGURATIONS = {"default": ("pairs", "data"), "summaries": ("summaries", "summaries")}
_RAW_COLUMNS = QUESTION, ANSWER, Column("", ("title",), required=False), Column("", ("url",), required=False)
_FEWEST_PAIRS = 3


class WikiCQA(datasets.GeneratorBasedBuilder):
    """The configurations `default` (pairs) and `summaries`, from a filled `Store`."""

    BUILDER_CONFIGS: ClassVar = [datasets.BuilderConfig(name=name) for name in _CONFIGURATIONS]
    DEFAULT_CONFIG_NAME = "default"

    def __init__(self, store: Store, **kwargs: Any) -> None:
        self._store = store
        super().__init__(**kwargs)

    @property
    def _table(self) -> str:
        return _CONFIGURATIONS[self.config.name][0]

    def _info(self) -> datasets.DatasetInfo:
        features = datasets.Features({column: datasets.Value("string") for column in COLUMNS[self._table]})
        return datasets.DatasetInfo(features=features, license=WIKIHOW_LICENCE)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name, {"places": rows}) for name, rows in self._store.splits(self._table).items()
        ]

    def _generate_examples(self, places: range) -> Iterator[tuple[int, dict[str, str]]]:
        return enumerate(self._store.rows(self._table, places))


def build_wikicqa(pages: FileName, output: FileName, *, seed: int = 42, encoding: str | None = None) -> dict[str, Any]:
    """Make WikiCQA, with the paper's rules, as a data set folder that stock `datasets` loads.

    Args:
        pages: A saved wikiHow page, a WARC file, a folder of either, or a table of raw pairs.
        output: A new folder.
        seed: Seeds the shuffle before the 80/10/10 split.
        encoding: That of a table of raw pairs.

    Returns:
        The counts of `pages` read, of pairs `removed` by each rule, of pairs in the `splits`, and of `summaries`.
    """
    if not Path(pages).exists():
        raise CBQGError(f"There is no file or folder {pages}.")
    with (
        new_folder(output) as folder,
        tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
        contextlib.closing(Store(Path(scratch, "store"), seed)) as store,
    ):
        page_counts = _fill(store, Path(pages), encoding)
        if store.kept["pairs"] < _FEWEST_PAIRS:
            found = store.kept["pairs"] + store.removed.total()
            raise CBQGError(
                f"{pages} gave {found} pairs, of which {store.kept['pairs']} pass the rules; three splits need 3."
            )
        report = {
            "pages": dict(page_counts),
            "removed": dict(store.removed),
            "splits": {name: len(rows) for name, rows in store.splits("pairs").items()},
            "summaries": store.kept["summaries"],
        }
        configurations = [
            _write(WikiCQA(store, config_name=name, cache_dir=scratch), folder, place)
            for name, (table, place) in _CONFIGURATIONS.items()
            if store.kept[table]
        ]
        metadata = {"pretty_name": "WikiCQA", "language": ["en"], "license": WIKIHOW_LICENCE, "configs": configurations}
        (folder / "README.md").write_text(render_card("wikicqa.md", metadata, seed=seed, **report), encoding="utf-8")
    return report


def _fill(store: Store, source: Path, encoding: str | None) -> Counter[str]:
    counts = Counter(read=0, unreadable=0)
    if source.is_file() and file_type(source) in TABLE_TYPES:
        for _, cells in read_table(source, _RAW_COLUMNS, encoding):
            store.add_pair(*(" ".join(cell.split()) for cell in cells))
        return counts
    require_extra("wikicqa", "joblib", "warcio")
    from .pages import read_articles

    for article in tqdm(read_articles(source), unit="page", leave=False, disable=None):
        if isinstance(article, CBQGError):
            logger.warning("Left out a page: %s", article)
            counts["unreadable"] += 1
            continue
        counts["read"] += 1
        for question, answer in article.pairs:
            store.add_pair(question, answer, article.title, article.url)
        if article.summary:
            store.add_summary(article.summary, article.title, article.url)
    return counts


def _write(builder: WikiCQA, folder: Path, place: str) -> dict[str, Any]:
    """Write a configuration's splits as Parquet, and return its entry for the card."""
    (folder / place).mkdir()
    builder.download_and_prepare(file_format="parquet", max_shard_size="500MB")
    files = []
    for split in builder.info.splits:
        for number, shard in enumerate(sorted(Path(builder.cache_dir).glob(f"*-{split}*.parquet"))):
            shard.rename(folder / place / f"{split}-{number:05}.parquet")
        files.append({"split": str(split), "path": f"{place}/{split}-*.parquet"})
    return {"config_name": builder.config.name, "data_files": files}
