"""What is known of a field: its word vectors, and the kinds of the things that its texts define."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ..errors import CBQGError, first_line
from ..folders import FileName

FORMAT_VERSION = 1
_FACTS, _VECTORS = "domain.json", "vectors.safetensors"
_TAGS = {"VERB": "vb", "NOUN": "nn", "PROPN": "nn", "ADJ": "jj", "ADV": "rb"}


def tagged(lemma: str, part_of_speech: str) -> str:
    """A word as the vectors name it: `run_vb`, `shut_down_vb`, `run_nn`; one of a closed class has no tag."""
    word, tag = lemma.lower().replace(" ", "_"), _TAGS.get(part_of_speech)
    return f"{word}_{tag}" if tag else word


class DomainModel:
    def __init__(self, words: Sequence[str], vectors: np.ndarray, kinds: Mapping[str, str]) -> None:
        self.words, self.kinds = list(words), dict(kinds)
        self.vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        self._row_of = {word: row for row, word in enumerate(words)}

    def __contains__(self, word: str) -> bool:
        return word in self._row_of

    def rows(self, words: Iterable[str]) -> np.ndarray:
        return self.vectors[[self._row_of[word] for word in words]]

    def similarity(self, word: str, other: str) -> float | None:
        """Their cosine, if both are known."""
        return float(np.dot(*self.rows([word, other]))) if word in self and other in self else None

    def save(self, folder: Path, report: dict[str, Any]) -> None:
        facts = {"format_version": FORMAT_VERSION, "training": report, "kinds": self.kinds, "words": self.words}
        (folder / _FACTS).write_text(json.dumps(facts), encoding="utf-8")
        (folder / _VECTORS).write_bytes(save({"vectors": self.vectors}))

    @classmethod
    def load(cls, folder: FileName) -> Self:
        try:
            facts = json.loads(Path(folder, _FACTS).read_bytes())
            if facts["format_version"] > FORMAT_VERSION:
                raise ValueError(f"it has format {facts['format_version']}; upgrade hf_cbqg to open it")
            vectors = load_file(Path(folder, _VECTORS))["vectors"]
            if len(vectors) != len(facts["words"]):
                raise ValueError("its words and vectors do not match")
            return cls(facts["words"], vectors, facts["kinds"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError, SafetensorError) as error:
            raise CBQGError(f"{folder} is not a domain model that `cbqg domain` made: {first_line(error)}.") from error
