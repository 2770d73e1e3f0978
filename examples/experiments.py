"""What the paper's experiments share: keeping each run's result, and tables of them."""

import argparse
import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from hf_cbqg.evaluation.intervals import summary
from hf_cbqg.evaluation.report import MEASURES, measures_by_pair
from hf_cbqg.generation.writer import Writer
from hf_cbqg.loading import load_model


def argument_parser(description):
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_cbqg").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="Pairs, as cbqg train takes them.")
    parser.add_argument("--results", type=Path, required=True, help="A folder for each run's settings and scores.")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="A folder for the models.")
    parser.add_argument("--base", default="facebook/bart-base")
    parser.add_argument("--epochs", type=float, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-pairs", type=int, help="Train on only the first so many pairs.")
    parser.add_argument("--report", action="store_true", help="Run nothing; print the results that are there.")
    return parser


def shared_settings(options, *data):
    """What all runs must agree on to stand in one table."""
    digest = hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
    return {"base": Path(options.base).name, "epochs": options.epochs, "max_pairs": options.max_pairs, "data": digest}


def shortened(pairs, *splits):
    """`pairs` with only a few in `splits`, so that `train` spends no time on scores that no table shows."""
    return {**pairs, **{split: pairs[split].to_list()[:50] for split in splits}}


def result(options, name, settings, run):
    """Each measure of each test pair, from the file of an earlier run or else from `run()`."""
    path = options.results / f"{name}.json"
    if not path.exists():
        if options.report:
            return None
        by_pair = run()
        content = {
            "settings": settings,
            "scores": summary(by_pair, MEASURES),
            "by_pair": by_pair.round().astype(int).T.tolist(),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".draft").write_text(json.dumps(content, separators=(",", ":")) + "\n")
        path.with_suffix(".draft").replace(path)
    content = json.loads(path.read_text())
    if content["settings"] != settings:
        raise SystemExit(f"{path} is from a run with other settings or data; name another --results folder.")
    by_pair = np.array(content["by_pair"], dtype=float).T
    # The pairs' scores are stored rounded, which must not move the means.
    return by_pair - by_pair.mean(0) + [content["scores"][measure] for measure in MEASURES]


def measure(model, pairs, direction="question", decoding="beam"):
    network, tokenizer = load_model(model)
    network.config.direction = direction
    sources = [pair["answer" if direction == "question" else "question"] for pair in pairs]
    return measures_by_pair(
        Writer(network, tokenizer).best(sources, decoding), [pair[direction] for pair in pairs], sources
    )


def print_table(rows, baseline):
    """`rows` has each system's runs by seed, with None for a missing one.

    Returns each system's gain in ROUGE-L over `baseline` on the seeds that both have, with the ends of its interval.
    That resamples the test pairs, after averaging over the seeds.
    """
    gains = {}
    print(
        "| system | seeds | "
        + " | ".join(MEASURES)
        + f" | rougeL minus {baseline} |\n"
        + "|---" * (len(MEASURES) + 3)
        + "|"
    )
    for name, runs in rows.items():
        if done := [run for run in runs if run is not None]:
            by_pair, gain = np.mean(done, axis=0), ""
            both = zip(runs, rows[baseline], strict=False)
            changes = [run - other for run, other in both if run is not None and other is not None]
            if name != baseline and changes:
                change = summary(np.mean(changes, axis=0), MEASURES)
                gains[name] = change["rougeL"], *change["intervals"]["rougeL"]
                gain = "{:+.2f} ({:+.2f} to {:+.2f})".format(*gains[name])
            print(f"| {name} | {len(done)} | " + " | ".join(f"{mean:.2f}" for mean in by_pair.mean(0)) + f" | {gain} |")
    return gains


def plot_gains(gains, paper, path):
    """Our gains with their intervals, beside the paper's where it has them."""
    from matplotlib.figure import Figure

    names = list(dict.fromkeys([*paper, *gains]))
    figure = Figure(figsize=(7, 1.3 + 0.35 * len(names)), layout="constrained")
    axes = figure.subplots()
    means, lows, highs = np.array(list(gains.values())).reshape(-1, 3).T
    places = list(map(names.index, gains))
    axes.errorbar(means, places, xerr=[means - lows, highs - means], fmt="o", label="here, with 95% interval")
    axes.plot(list(paper.values()), range(len(paper)), "x", label="the paper, on WikiCQA")
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="ROUGE-L above plain fine-tuning with 4 beams", ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
