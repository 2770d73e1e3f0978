"""The paper's synthetic data: does answering generated questions first make a better closed-book answerer?"""

import functools
import itertools
from pathlib import Path

import experiments

import hf_cbqg
from hf_cbqg.data.pairs import load_split, show

# By system: whether it learns from the synthetic pairs, and then from the real ones.
SYSTEMS = {"BART": (False, False), "synthetic": (True, False), "real": (False, True), "synthetic+real": (True, True)}

parser = experiments.argument_parser(__doc__)
parser.add_argument("--model", help="The question generator; by default the packaged one.")
parser.add_argument(
    "--text", default="wikisum", help='Text, as cbqg generate takes it; or "unused", the answers beyond --max-pairs.'
)
parser.add_argument("--sentences", type=int, default=200_000, help="The most synthetic pairs.")
parser.add_argument("--unseen", nargs="*", default=[], help="Other data sets to score: whole, if they have no splits.")
parser.add_argument("--test-pairs", type=int, help="The most pairs to score in each validation or test split.")
options = parser.parse_args()

real = hf_cbqg.load_pairs(options.data)
text = options.text
if text == "unused":
    if not options.max_pairs or options.max_pairs >= len(real["train"]):
        parser.error("--text unused needs a --max-pairs that leaves some training pairs over.")
    text = real["train"].skip(options.max_pairs)
tests = {options.data: real["test"].to_list()}
for data in options.unseen:
    tests[data] = [pair for pair in show(data) if pair.get("split", "test") == "test"] or load_split(data, "test")
tests = {Path(data).name.partition(".")[0]: pairs[: options.test_pairs] for data, pairs in tests.items()}
shared = experiments.shared_settings(options, real["train"].to_dict())
shared |= {
    "model": Path(options.model or "default").name,
    "text": Path(options.text).name,
    "sentences": options.sentences,
}
if options.test_pairs:  # Results that were stored without this setting still match.
    shared["test_pairs"] = options.test_pairs


@functools.cache
def synthetic_pairs():
    questions = itertools.islice(hf_cbqg.generate(text, options.model, unit="sentence", min_score=0), options.sentences)
    return hf_cbqg.load_pairs([{"question": one.question, "answer": one.answer} for one in questions])


def train(pairs, folder, **settings):
    pairs = experiments.shortened(pairs, "test") | {"validation": pairs["validation"].to_list()[: options.test_pairs]}
    hf_cbqg.train(pairs, folder, direction="answer", recipe="paper", epochs=options.epochs, **settings)


def run(system, seed, test):
    model = options.base
    learns_synthetic, learns_real = SYSTEMS[system]
    if learns_synthetic:
        model = options.work / f"synthetic-{seed}"
        train(synthetic_pairs(), model, base=options.base, seed=seed)
    if learns_real:
        base, model = model, options.work / f"{system}-{seed}"
        train(real, model, base=base, seed=seed, max_pairs=options.max_pairs)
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
