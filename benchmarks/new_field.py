"""Training on a few pairs of a new field: from the packaged model, and from plain BART."""

import argparse
import json
import tempfile
from pathlib import Path

import hf_cbqg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--pairs", type=int, default=200)
parser.add_argument("--epochs", type=float, default=5)
options = parser.parse_args()

rows = hf_cbqg.show(options.data)
train, rest = rows[: options.pairs], rows[options.pairs :]
validation, test = rest[:20], rest[20:420]
with tempfile.TemporaryDirectory() as scratch:
    # Both would train the same reconstructor. The recipe's own test is kept small, as the comparison follows.
    splits, work = {"train": train, "validation": validation[:2], "test": test[:2]}, Path(scratch)
    hf_cbqg.train(splits, work / "answerer", direction="answer", epochs=options.epochs)
    splits["validation"] = validation
    for name, base in ("continued", "default"), ("plain", "facebook/bart-base"):
        hf_cbqg.train(
            splits, work / name, base=base, reconstructor=work / "answerer", recipe="paper", epochs=options.epochs
        )
    report = hf_cbqg.evaluate(test, work / "continued", against=work / "plain", split="all")
print(f"{len(test)} test pairs; untrained packaged model: {hf_cbqg.evaluate(test, split='all')['rougeL']:.1f}")
for name, scores in ("--base default", report), ("from BART", report["against"]), ("difference", report["difference"]):
    print(name, round(scores["rougeL"], 1), json.dumps([round(end, 1) for end in scores["intervals"]["rougeL"]]))
