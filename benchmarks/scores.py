"""How well each candidate score tells a passage's own question from that of its most similar neighbour."""

import argparse

import bm25s
import numpy as np
import torch
from scipy.stats import mannwhitneyu

import hf_cbqg
from hf_cbqg.data.pairs import load_split
from hf_cbqg.generation.beam_search import SearchSettings
from hf_cbqg.generation.neural import NeuralMethod
from hf_cbqg.tokens import cut, tokenize

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--model")
parser.add_argument("--split", default="validation")
parser.add_argument("--candidates", action="store_true", help="Measure the other candidates too.")
options = parser.parse_args()

pairs = load_split(options.data, options.split)
answers, questions = ([pair[column] for pair in pairs] for column in ("answer", "question"))
index, terms = bm25s.BM25(), bm25s.tokenize(answers, return_ids=False, show_progress=False)
index.index(terms, show_progress=False)
neighbours = [
    next(other for other in np.argsort(-index.get_scores(words or [""])) if answers[other] != answers[own])
    for own, words in enumerate(terms)
]
# Each answer with its own question, with its neighbour's, and with an unrelated one.
asked = [*questions, *(questions[other] for other in neighbours), *questions[1:], questions[0]]
generator = hf_cbqg.load_generator(options.model)
found = {"score": np.array(generator.score(answers * 3, asked))}

if options.candidates:
    writer, settings = generator.writer, SearchSettings.of(generator.model)
    sources, targets = (
        [cut(tokens, writer.source_limit) for tokens in tokenize(writer.tokenizer, texts)] for texts in (answers, asked)
    )
    given, empty = (
        np.array(writer._engine.log_likelihoods(read, targets, settings))
        for read in (sources * 3, [writer._empty] * len(targets))
    )
    lengths = np.array(list(map(len, targets)))
    found["likelihood"] = given / lengths
    for weight in 0.5, 0.75, 1:
        found[f"likelihood, less {weight} of the empty passage's"] = (given - weight * empty) / lengths

    @torch.inference_mode()
    def vector(tokens):
        states = generator.model.get_encoder()(torch.tensor([tokens], device=generator.device)).last_hidden_state
        return torch.nn.functional.normalize(states[0].mean(0), dim=0).cpu()

    vectors = {tokens: vector(tokens) for tokens in set(map(tuple, sources + targets))}
    found["encoder similarity"] = np.array(
        [vectors[tuple(source)] @ vectors[tuple(target)] for source, target in zip(sources * 3, targets, strict=True)]
    )

for name, values in found.items():
    own, near, _ = values.reshape(3, -1)
    print(f"{name}: AUC {mannwhitneyu(own, near).statistic / len(own) ** 2:.3f}")
for threshold in sorted({0.3, 0.4, 0.5, 0.6, NeuralMethod.min_score}):
    own, near, far = 100 * (found["score"].reshape(3, -1) >= threshold).mean(1)
    print(f"--min-score {threshold} keeps {own:.1f}% of own, {near:.1f}% of neighbours', {far:.1f}% of unrelated")
