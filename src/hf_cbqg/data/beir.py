"""A BEIR folder as pairs."""

from collections.abc import Iterator
from pathlib import Path

from .columns import Column
from .layouts import Row
from .tables import read_table

CORPUS, QUERIES, JUDGEMENTS = "corpus.jsonl", "queries.jsonl", "qrels/test.tsv"
JUDGEMENT_COLUMNS = ("query-id", "corpus-id", "score")


def is_beir_folder(path: Path) -> bool:
    return all((path / name).is_file() for name in (CORPUS, QUERIES, JUDGEMENTS))


def beir_pairs(folder: Path) -> Iterator[Row]:
    """Each query with the passages that are relevant to it."""
    passages, queries = (dict(_cells(folder / name, "_id", "text")) for name in (CORPUS, QUERIES))
    for query, passage, score in _cells(folder / JUDGEMENTS, *JUDGEMENT_COLUMNS):
        if score != "0":
            yield {"question": queries.get(query), "answer": passages.get(passage)}


def _cells(path: Path, *names: str) -> Iterator[list[str]]:
    return (cells for _, cells in read_table(path, [Column("its usual name", [name]) for name in names]))
