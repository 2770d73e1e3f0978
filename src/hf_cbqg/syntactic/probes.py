"""Questions with known answers, which tell how well word vectors have learnt a field."""

from pathlib import Path
from typing import Any

from ..data.files import text_blocks
from ..data.tables import json_values
from ..errors import CBQGError
from .domain_model import DomainModel

Probe = dict[str, Any]

_NEAREST = 10
_FORMS = (
    '{"odd_one_out": [3 or more words], "expected": one of them}, {"similar": [2 words]}, {"different": [2 words]} or '
    '{"plus": [words], "minus": [words], "expected": a word}'
)


def read_probes(path: Path) -> list[Probe]:
    values = json_values(text_blocks(path), path)
    probes = [probe for value in values for probe in (value if isinstance(value, list) else [value])]
    for number, probe in enumerate(probes, 1):
        if not _is_probe(probe):
            raise CBQGError(f"{path}, probe {number}, is none of: {_FORMS}.")
    if not probes:
        raise CBQGError(f"{path} is empty.")
    return probes


def _is_probe(probe: Any) -> bool:
    if not isinstance(probe, dict):
        return False
    lists = [value for name, value in probe.items() if name != "expected"]
    if not all(isinstance(words, list) and all(isinstance(word, str) for word in words) for words in lists):
        return False
    if probe.keys() == {"odd_one_out", "expected"}:
        return len(lists[0]) > 2 and probe["expected"] in lists[0]
    if probe.keys() in ({"similar"}, {"different"}):
        return len(lists[0]) == 2
    return (
        probe.keys() - {"minus"} == {"plus", "expected"} and bool(probe["plus"]) and isinstance(probe["expected"], str)
    )


def unknown_words(probe: Probe, model: DomainModel) -> list[str]:
    words = (word for value in probe.values() for word in ([value] if isinstance(value, str) else value))
    return [word for word in words if word not in model]


def score(probe: Probe, model: DomainModel) -> float:
    """0 for a probe with a word that the model lacks."""
    if unknown_words(probe, model):
        return 0.0
    if words := probe.get("odd_one_out"):
        vectors = model.rows(words)
        return float(words[(vectors @ vectors.mean(0)).argmin()] == probe["expected"])
    if words := probe.get("similar") or probe.get("different"):
        cosine = model.similarity(*words) or 0.0
        return cosine if "similar" in probe else 1 - cosine
    plus, minus = probe["plus"], probe.get("minus", [])
    target = model.rows(plus).sum(0) - model.rows(minus).sum(0)
    cosines = model.vectors @ target / max(1e-12, float(target @ target) ** 0.5)
    nearest = [row for row in (-cosines).argsort() if model.words[row] not in (*plus, *minus)][:_NEAREST]
    return next((float(cosines[row]) for row in nearest if model.words[row] == probe["expected"]), 0.0)
