"""The syntactic method's speed, its score against human ratings, and fresh samples to judge by docs/results.md."""

import argparse
import gzip
import json
import random
import re
import time
from pathlib import Path

import numpy as np
from datasets import Dataset
from scipy.stats import spearmanr

import hf_cbqg
from hf_cbqg.data.text import sentence_spans
from hf_cbqg.syntactic.domain_model import DomainModel
from hf_cbqg.syntactic.paraphrase import Paraphraser
from hf_cbqg.syntactic.parsing import parse_texts
from hf_cbqg.syntactic.ranking import clarity
from hf_cbqg.syntactic.resources import parser as spacy_parser
from hf_cbqg.syntactic.wording import line

SAMPLE, TIMED = 70, 3000
# The corpus starts with so many paragraphs of ATT&CK's descriptions, the kind that the development sentences are.
DESCRIPTIONS = 4256
LEANS_ON_CONTEXT = re.compile(
    r"^(It|They|Its|Their|The (group|malware|tool)|For example|However|Also|Additionally)\b|\b([Tt]his|[Tt]hese)\b"
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--domain", required=True)
parser.add_argument("--samples", type=Path, help="A folder to write the samples to, instead of measuring.")
options = parser.parse_args()

with gzip.open(options.data / "security_corpus.txt.gz", "rt") as file:
    corpus = [[text[start:end] for start, end in sentence_spans(text)] for text in file.read().splitlines()]
rated = [json.loads(row) for row in (options.data / "qgstec_rated.jsonl").read_text().splitlines()]


def ask(sentences, domain):
    return list(
        hf_cbqg.generate(Dataset.from_dict({"text": sentences}), method="syntactic", domain=domain, unit="record")
    )


def fresh_security_sentences():
    developed_on = set((options.data / "security_dev.txt").read_text().splitlines())
    paragraphs = corpus[:DESCRIPTIONS]
    random.Random(5).shuffle(paragraphs)
    for sentences in paragraphs:
        usable = [
            one
            for one in sentences
            if 8 <= len(one.split()) <= 35 and one.endswith(".") and not LEANS_ON_CONTEXT.search(one)
        ]
        if usable and developed_on.isdisjoint(sentences):
            yield random.Random(sentences[0]).choice(usable)


def write_samples():
    security = list(fresh_security_sentences())[:SAMPLE]
    general = [row["sentence"] for row in rated[:SAMPLE]]
    for name, sentences, domain in ("security", security, options.domain), ("general", general, None):
        rows = [
            {"sentence": one.context, "question": one.question, "answer": one.answer} for one in ask(sentences, domain)
        ]
        (options.samples / f"{name}.json").write_text(json.dumps(rows, indent=1))
    for how in "domain", "first":
        paraphrase = Paraphraser(how, DomainModel.load(options.domain), 0.5)
        rows = [
            {"sentence": doc.text, "paraphrase": line(list(doc), synonyms)}
            for doc in parse_texts(security)
            if (synonyms := paraphrase(doc))
        ]
        (options.samples / f"paraphrases-{how}.json").write_text(json.dumps(rows, indent=1))


def measure():
    sentences = random.Random(0).sample([one for paragraph in corpus for one in paragraph], TIMED)
    ask(sentences[:20], options.domain)
    for name, run in (
        ("generate", lambda: ask(sentences, options.domain)),
        ("parsing alone", lambda: list(spacy_parser().pipe(sentences))),
    ):
        start = time.perf_counter()
        run()
        print(f"{name}: {TIMED / (time.perf_counter() - start):.0f} sentences a second")
    questions = [one for row in rated for one in row["questions"] if one["question"].strip()]
    scores = [
        clarity(list(doc[1:-1]), doc[0].dep_.startswith("nsubj"))
        for doc in parse_texts(one["question"] for one in questions)
    ]
    for scale in "ambiguity", "correctness":  # 1 is best on both.
        badness = [np.mean([rating[scale] for rating in one["ratings"]]) for one in questions]
        print(f"{scale}: Spearman {-spearmanr(scores, badness).statistic:.2f} over {len(questions)} questions")


write_samples() if options.samples else measure()
