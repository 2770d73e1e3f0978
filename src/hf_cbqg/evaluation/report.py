"""Scoring a model on held-out pairs, alone or against another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.pairs import load_split
from ..errors import CBQGError, require_choice
from ..generation.writer import DECODINGS, Writer
from ..loading import ModelName, load_model
from .intervals import summary
from .rouge import ROUGE_NAMES, rouge_by_pair
from .specificity import is_distinct, retrieves_own

MEASURES = (*ROUGE_NAMES, "retrieval", "distinct")
_SAMPLES = 3


def evaluate(
    data: Any,
    model: ModelName | None = None,
    *,
    against: ModelName | None = None,
    split: str = "test",
    decoding: str = "beam",
    precision: str = "auto",
    device: str | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """ROUGE of what `model`, or the packaged one, writes for a split of `data`, read as by `load_pairs`.

    Returns:
        `rouge1`, `rouge2`, `rougeL` and `rougeLsum`; `retrieval`, the share of written texts that find their own
        input first by BM25; and `distinct`, the share that are no repeats: all from 0 to 100. Then their 95%
        `intervals`, the number of `pairs` and a few `samples`.
        With `against`, also that model's scores and the paired `difference`, ours minus its.
    """
    require_choice("decoding", decoding, DECODINGS)
    pairs = load_split(data, split, question_column=question_column, answer_column=answer_column, encoding=encoding)
    writers = [Writer(*load_model(name, device), precision) for name in [model, *filter(None, [against])]]
    if len({writer.direction for writer in writers}) > 1:
        raise CBQGError("One model writes questions and the other answers, so they cannot be compared.")
    return score_pairs(pairs, *writers, decoding=decoding)


def score_pairs(
    pairs: Sequence[dict[str, str]], writer: Writer, rival: Writer | None = None, *, decoding: str = "beam"
) -> dict[str, Any]:
    sources = [pair["answer" if writer.direction == "question" else "question"] for pair in pairs]
    references = [pair[writer.direction] for pair in pairs]
    written = writer.best(sources, decoding)
    by_pair = measures_by_pair(written, references, sources)
    report = {**summary(by_pair, MEASURES), "pairs": len(pairs)}
    if rival:
        rival_by_pair = measures_by_pair(rival.best(sources, decoding), references, sources)
        report |= {
            "against": summary(rival_by_pair, MEASURES),
            "difference": summary(by_pair - rival_by_pair, MEASURES),
        }
    samples = zip(sources, references, written[:_SAMPLES], strict=False)
    return report | {"samples": [dict(zip(("input", "reference", "written"), row, strict=True)) for row in samples]}


def measures_by_pair(written: Sequence[str], references: Sequence[str], sources: Sequence[str]) -> np.ndarray:
    """One row for each pair, one column for each of `MEASURES`."""
    return np.column_stack([rouge_by_pair(written, references), retrieves_own(written, sources), is_distinct(written)])
