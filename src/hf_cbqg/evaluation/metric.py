"""Our ROUGE as a metric of the `evaluate` library."""

from typing import Any

import datasets
import evaluate

from .intervals import summary
from .rouge import ROUGE_NAMES, mean_rouge, rouge_by_pair


class Rouge(evaluate.Metric):
    """ROUGE-1, 2, L and Lsum F1 with stemming, from 0 to 100."""

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="ROUGE-1, 2, L and Lsum F1 with stemming, from 0 to 100.",
            citation="Lin, ROUGE: A Package for Automatic Evaluation of Summaries (2004)",
            inputs_description="predictions and references: one text each a pair. with_intervals adds 95% intervals.",
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def _compute(self, predictions: list[str], references: list[str], with_intervals: bool = False) -> dict[str, Any]:
        texts = list(predictions), list(references)
        return summary(rouge_by_pair(*texts), ROUGE_NAMES) if with_intervals else mean_rouge(*texts)
