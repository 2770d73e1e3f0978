"""The paper's ablation, and our own recipe beside it. Runs that already have a result are skipped."""

import functools

import experiments

import hf_cbqg

VARIANTS = {
    "plain": {"contrastive": "none", "reconstruction": False},
    "question+reconstruction": {"contrastive": "question", "reconstruction": True},
    "label-smoothing": {"contrastive": "none", "reconstruction": False, "recipe": None},
    "default": {"contrastive": "question", "reconstruction": True, "recipe": None},
    "dropout": {"contrastive": "dropout", "reconstruction": False},
    "question": {"contrastive": "question", "reconstruction": False},
    "dropout+reconstruction": {"contrastive": "dropout", "reconstruction": True},
}
MAIN_VARIANTS = list(VARIANTS)[:4]
PAPERS_GAINS = {"dropout": 0.35, "question": 0.25, "dropout+reconstruction": 0.74, "question+reconstruction": 0.9}

parser = experiments.argument_parser(__doc__)
parser.add_argument("--other-seeds", type=int, help="Seeds for the variants after the first four; by default --seeds.")
parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
parser.add_argument("--best", action="store_true", help="Score the first four variants with --decoding best too.")
parser.add_argument("--plot", help="An image file for the gains, beside the paper's; needs the plot extra.")
options = parser.parse_args()

pairs = hf_cbqg.load_pairs(options.data)
shared = experiments.shared_settings(options, *(split.to_dict() for split in pairs.values()))
recipe = {"recipe": "paper", "base": options.base, "epochs": options.epochs, "max_pairs": options.max_pairs}


def run(name, seed, decoding):
    variant, folder = VARIANTS[name], options.work / f"{name}-{seed}"
    reconstructor = options.work / "reconstructor" if variant["reconstruction"] else None
    if reconstructor:
        hf_cbqg.train(experiments.shortened(pairs, "validation", "test"), reconstructor, direction="answer", **recipe)
    hf_cbqg.train(
        experiments.shortened(pairs, "test"), folder, seed=seed, reconstructor=reconstructor, **recipe | variant
    )
    return experiments.measure(folder, pairs["test"].to_list(), decoding=decoding)


rows = {"plain": []}
for seed in range(1, options.seeds + 1):
    for name in options.variants:
        if name in MAIN_VARIANTS or seed <= (options.other_seeds or options.seeds):
            for decoding in ["beam", "best"] if options.best and name in MAIN_VARIANTS else ["beam"]:
                settings = shared | VARIANTS[name] | {"seed": seed, "decoding": decoding}
                scores = experiments.result(
                    options, f"{name}-{seed}-{decoding}", settings, functools.partial(run, name, seed, decoding)
                )
                rows.setdefault(name if decoding == "beam" else f"{name}, best", []).append(scores)
gains = experiments.print_table(rows, "plain")
if options.plot:
    experiments.plot_gains(gains, PAPERS_GAINS, options.plot)
