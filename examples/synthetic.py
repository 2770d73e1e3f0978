"""The paper's synthetic data: does answering generated questions first make a better closed-book answerer?"""

import functools
import itertools
from pathlib import Path

import experiments

import hf_cbqg
from hf_cbqg.data.pairs import load_split

# By system: whether it learns from the synthetic pairs, and then from the real ones.
SYSTEMS = {"BART": (False, False), "synthetic": (True, False), "real": (False, True), "synthetic+real": (True, True)}

parser = experiments.argument_parser(__doc__)
parser.add_argument("--model", help="The question generator; by default the packaged one.")
parser.add_argument("--text", default="wikisum", help="Unlabelled text, as cbqg generate takes it.")
parser.add_argument("--sentences", type=int, default=200_000, help="The most synthetic pairs.")
parser.add_argument("--unseen", nargs="*", default=[], help="Other data sets, whose test splits are scored too.")
options = parser.parse_args()

real = hf_cbqg.load_pairs(options.data)
tests = {Path(data).name.partition(".")[0]: load_split(data, "test") for data in (options.data, *options.unseen)}
shared = experiments.shared_settings(options, real["train"].to_dict())
shared |= {
    "model": Path(options.model or "default").name,
    "text": Path(options.text).name,
    "sentences": options.sentences,
}


@functools.cache
def synthetic_pairs():
    questions = hf_cbqg.generate(options.text, options.model, unit="sentence", min_score=0)
    return [{"question": one.question, "answer": one.answer} for one in itertools.islice(questions, options.sentences)]


def run(system, seed, test):
    model, recipe = options.base, {"direction": "answer", "recipe": "paper", "epochs": options.epochs, "seed": seed}
    learns_synthetic, learns_real = SYSTEMS[system]
    if learns_synthetic:
        model = options.work / f"synthetic-{seed}"
        hf_cbqg.train(synthetic_pairs(), model, base=options.base, **recipe)
    if learns_real:
        base, model = model, options.work / f"{system}-{seed}"
        hf_cbqg.train(real, model, base=base, max_pairs=options.max_pairs, **recipe)
    return experiments.measure(model, tests[test], "answer")


for test in tests:
    rows = {system: [] for system in SYSTEMS}
    for system, seed in itertools.product(SYSTEMS, range(1, options.seeds + 1)):
        if any(SYSTEMS[system]) or seed == 1:
            settings = shared | {"system": system, "seed": seed, "test": test}
            name = f"{test}-{system}-{seed}"
            rows[system].append(experiments.result(options, name, settings, functools.partial(run, system, seed, test)))
    print(f"\n{test}\n")
    experiments.print_table({name: rows[name] for name in ("BART", "synthetic")}, "BART")
    print()
    experiments.print_table({name: rows[name] for name in ("real", "synthetic+real")}, "real")
