"""Changes to plain fine-tuning, each scored on validation pairs. Runs that already have a result are skipped.

The pairs beyond --max-pairs join the validation split, for narrower intervals. The test split is never read.
"""

import functools

import bm25s
import experiments
import numpy as np
import torch
from transformers import PrinterCallback, TrainerCallback

import hf_cbqg
from hf_cbqg.loading import load_model
from hf_cbqg.losses.cross_entropy import IGNORED, cross_entropy
from hf_cbqg.training.callbacks import Progress
from hf_cbqg.training.packing import Texts

PLAIN = {"learning_rate": 5e-5, "label_smoothing_factor": 0.0, "contrastive_weight": 0.0, "reconstruction_weight": 0.0}
MEAN = {"contrastive_weight": 0.1, "contrastive_pooling": "mean", "contrastive_temperature": 0.3}
# CBQGTrainingArguments, and the changes that `trained` itself makes.
TRIALS = {
    "plain": {},
    "label-smoothing": {"label_smoothing_factor": 0.1},
    "more-label-smoothing": {"label_smoothing_factor": 0.2},
    "learning-rate": {"learning_rate": 1e-4},
    "lower-learning-rate": {"learning_rate": 3e-5},
    "mean-pooling": MEAN,
    "hard-negatives": MEAN | {"contrastive_weight": 0.3, "contrastive_temperature": 0.1, "by_topic": True},
    "more-reconstruction": {"reconstruction_weight": 1.0},
    "weight-averaging": {"lr_scheduler_type": "constant", "averaged": True},
    "distilled": {"teacher": "plain"},
    "r-drop": {"label_smoothing_factor": 0.1, "consistency": 1.0},
}
BATCH_SIZE = 16

parser = experiments.argument_parser(__doc__)
parser.add_argument("--trials", nargs="+", choices=TRIALS, default=list(TRIALS))
parser.add_argument("--reconstructor", help="A model from `cbqg train --direction answer`, for that loss's trial.")
parser.add_argument("--validation-pairs", type=int, default=3000, help="The most pairs to score.")
options = parser.parse_args()
if "more-reconstruction" in options.trials and not (options.reconstructor or options.report):
    parser.error("more-reconstruction needs --reconstructor; or name the other --trials.")

pairs = hf_cbqg.load_pairs(options.data)
training = pairs["train"].to_list()[: options.max_pairs]
validation = (pairs["validation"].to_list() + pairs["train"].to_list()[len(training) :][::-1])[
    : options.validation_pairs
]
shared = experiments.shared_settings(options, training, validation)


class AverageWeights(TrainerCallback):
    """Ends the run with the mean of the weights over its second half."""

    def on_train_begin(self, args, state, control, model, **kwargs):
        self.mean = torch.optim.swa_utils.AveragedModel(model)

    def on_step_end(self, args, state, control, model, **kwargs):
        if 2 * state.global_step > state.max_steps and (state.max_steps - state.global_step) % 5 == 0:
            self.mean.update_parameters(model)

    def on_train_end(self, args, state, control, model, **kwargs):
        model.load_state_dict(self.mean.module.state_dict())


class ConsistentTrainer(hf_cbqg.CBQGTrainer):
    """R-Drop (Liang et al., 2021): each pair passes twice, and the two passes' predictions are pulled together."""

    def __init__(self, *args, weight, **kwargs):
        super().__init__(*args, **kwargs)
        self.weight = weight

    def _step(self, batch, factors):
        bart = self._objective.generator
        sources, targets = (Texts(batch[name].repeat(2, 1)) for name in ("input_ids", "labels"))
        encoder_input, decoder_input = bart.embed(sources.ids, bart.decoder_ids(targets), head_is_used=True)
        (states,), head = bart.encode(encoder_input, [sources]), bart.head()
        logits = head(bart.decode(decoder_input, targets, states, sources))
        fit = cross_entropy(logits, targets.ids, head.size, self.args.label_smoothing_factor) / 2
        one, other = logits[targets.ids != IGNORED, : head.size].float().log_softmax(-1).chunk(2)
        divergence = ((one.exp() - other.exp()) * (one - other)).sum() / 2
        return (fit + self.weight * divergence) * factors[0], fit.detach() * factors * self._weights


def in_batches_by_topic(rows):
    """Each batch is a pair and its nearest unused neighbours by BM25, which are its hardest negatives."""
    words = bm25s.tokenize([row["answer"] for row in rows], return_ids=False, show_progress=False)
    index, used, order = bm25s.BM25(), np.zeros(len(rows), dtype=bool), []
    index.index(words, show_progress=False)
    for first in range(len(rows)):
        if not used[first]:
            ranking = np.argsort(-index.get_scores(words[first] or [""]), stable=True)
            batch = ranking[~used[ranking]][:BATCH_SIZE]
            used[batch] = True
            order += batch.tolist()
    return [rows[place] for place in order]


def trained(name, seed):
    folder, settings = options.work / f"trial-{name}-{seed}", PLAIN | TRIALS[name]
    if (folder / "README.md").exists():  # The card is saved last.
        return folder
    base, rows, epochs = options.base, training, options.epochs
    if teacher := settings.pop("teacher", None):
        # The teacher goes on for one epoch, on the questions that it chose itself.
        base, epochs = trained(teacher, seed), 1
        chosen = hf_cbqg.load_generator(base).writer.best([row["answer"] for row in rows], "best")
        rows = [row | {"question": question} for row, question in zip(rows, chosen, strict=True) if question]
    if settings.pop("by_topic", False):
        rows, settings["train_sampling_strategy"] = in_batches_by_topic(rows), "sequential"
    callbacks = [Progress(name), *[AverageWeights()] * settings.pop("averaged", False)]
    weight = settings.pop("consistency", 0)
    make_trainer = functools.partial(ConsistentTrainer, weight=weight) if weight else hf_cbqg.CBQGTrainer
    settings |= {"num_train_epochs": epochs, "seed": seed, "per_device_train_batch_size": BATCH_SIZE}
    args = hf_cbqg.CBQGTrainingArguments(str(folder), save_strategy="no", disable_tqdm=True, **settings)
    model, tokenizer = load_model(base)
    answerer = load_model(options.reconstructor)[0] if args.reconstruction_weight else None
    trainer = make_trainer(
        model, args, reconstructor=answerer, train_dataset=rows, processing_class=tokenizer, callbacks=callbacks
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    trainer.save_model()
    return folder


def run(name, seed):
    return experiments.measure(trained(name, seed), validation)


rows = {"plain": []}
for seed in range(1, options.seeds + 1):
    for name in options.trials:
        settings = shared | PLAIN | TRIALS[name] | {"seed": seed}
        scores = experiments.result(options, f"{name}-{seed}", settings, functools.partial(run, name, seed))
        rows.setdefault(name, []).append(scores)
experiments.print_table(rows, "plain")
