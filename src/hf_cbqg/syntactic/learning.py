"""Learning a domain model from a field's texts."""

import itertools
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from tqdm.auto import tqdm

from ..data.language import ENGLISH
from ..documents.blocks import Kind
from ..documents.inputs import Inputs
from ..documents.passages import fit, screened
from ..errors import CBQGError, require_count
from ..folders import FileName, new_folder
from . import probes as probing
from .domain_model import DomainModel, tagged
from .resources import parser, require_libraries

logger = logging.getLogger(__name__)

# Window and dimensions. The first is the default, and wins a tie.
_SHAPES = [(8, 100), *(shape for shape in itertools.product((5, 8, 12), (50, 100, 200)) if shape != (8, 100))]
_LEAST_COUNT, _FEW_WORDS = 5, 100_000
# A small corpus is read up to 30 times, and a large one 5 times.
_TRAINED_WORDS, _EPOCHS = 20_000_000, (5, 30)
_LONGEST_SENTENCE = 1000
_MAY_DEFINE = re.compile(r"[A-Z]\S* (?:(?:is|was) (?:an?|\w+ware)|are) |[A-Z]\S*, an? ")


def domain(
    corpus: Any,
    output: FileName,
    *,
    probes: FileName | None = None,
    seed: int = 0,
    text_column: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Learn a field's word vectors and definitions from `corpus`, and save them in the new folder `output`.

    Args:
        corpus: Documents, tables or folders, as `generate` takes them.
        probes: A JSON Lines file of probes, by which to choose the window and the size of the vectors.

    Returns:
        The counts of `sentences`, `words`, `vocabulary` and `definitions`; the `window` and `dimensions`; and with
        probes, the score of each setting that was tried.
    """
    require_libraries()
    require_count("seed", seed, least=0, most=2**32 - 1)
    tests = probing.read_probes(Path(probes)) if probes is not None else []
    inputs = Inputs(corpus, [Path(output)], text_column, None, encoding)
    with new_folder(output) as folder:
        lemmas = folder.with_name("lemmas.txt")
        with lemmas.open("w", encoding="utf-8") as file:
            report, kinds = _read(_sentences(inputs), file)
        if not report["sentences"]:
            inputs.raise_faults()
        best, scores = None, {}
        for window, dimensions in _SHAPES if tests else _SHAPES[:1]:
            model = _train(lemmas, report["words"], window, dimensions, seed, kinds)
            total = scores[f"window {window}, {dimensions} dimensions"] = sum(
                probing.score(one, model) for one in tests
            )
            if best is None or total > best[0]:
                best = total, model, {"window": window, "dimensions": dimensions}
        assert best is not None
        _, model, shape = best
        if unknown := sorted({word for probe in tests for word in probing.unknown_words(probe, model)}):
            logger.warning("Probes with these words scored 0, as the corpus has too few: %s.", ", ".join(unknown))
        report |= {"vocabulary": len(model.words), "definitions": len(kinds), **shape}
        report |= {"probes": {name: round(total, 3) for name, total in scores.items()}} if tests else {}
        model.save(folder, report)
    if report["words"] < _FEW_WORDS:
        logger.warning(
            "With fewer than %d words, the vectors mean little, and verbs may be changed wrongly.", _FEW_WORDS
        )
    inputs.raise_faults()
    return report


def _sentences(inputs: Inputs) -> Iterator[str]:
    for passage in inputs.passages("sentence"):
        if screened(passage, ENGLISH).kind is Kind.PROSE:
            yield from (part.prose for part in fit(passage, lambda part: len(part.text) <= _LONGEST_SENTENCE))


def _read(sentences: Iterable[str], file: TextIO) -> tuple[dict[str, Any], dict[str, str]]:
    """Write each sentence as a line of tagged lemmas. Only those that may define something are parsed."""
    from .definitions import definitions
    from .parsing import parse_texts, without_asides
    from .simplification import statements

    counts, kinds = {"sentences": 0, "words": 0}, defaultdict[str, Counter[str]](Counter)
    remaining = iter(tqdm(sentences, unit="sentence", leave=False, disable=None))
    while batch := list(itertools.islice(remaining, 2048)):
        with parser().memory_zone():
            for doc in parser().pipe((" ".join(text.split()) for text in batch), disable=["parser", "ner"]):
                words = _lemmas(doc)
                file.write(" ".join(words) + "\n")
                counts["sentences"] += 1
                counts["words"] += len(words)
            for doc in parse_texts(filter(_MAY_DEFINE.search, map(without_asides, batch))):
                for name, kind in definitions(statements(doc)):
                    kinds[name][kind] += 1
    return counts, {name: seen.most_common(1)[0][0] for name, seen in kinds.items()}


def _lemmas(doc: Any) -> list[str]:
    words: list[tuple[str, str]] = []
    for token in doc:
        if token.tag_ == "RP" and words and words[-1][1] == "VERB":
            words[-1] = f"{words[-1][0]} {token.lower_}", "VERB"
        elif any(map(str.isalpha, token.text)):
            words.append((token.lemma_, token.pos_))
    return [tagged(*word) for word in words]


def _train(lemmas: Path, words: int, window: int, dimensions: int, seed: int, kinds: dict[str, str]) -> DomainModel:
    from gensim.models.word2vec import LineSentence, Word2Vec

    epochs = min(max(_TRAINED_WORDS // max(1, words), _EPOCHS[0]), _EPOCHS[1])
    # One worker, as more would give other vectors each time.
    model = Word2Vec(vector_size=dimensions, window=window, min_count=_LEAST_COUNT, sg=0, seed=seed, workers=1)
    model.build_vocab(LineSentence(str(lemmas)))
    if not len(model.wv):
        raise CBQGError(f"The corpus has no English word that occurs {_LEAST_COUNT} times; it needs far more text.")
    model.train(LineSentence(str(lemmas)), total_examples=model.corpus_count, epochs=epochs)
    return DomainModel(model.wv.index_to_key, model.wv.vectors, kinds)
