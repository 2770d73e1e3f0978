"""The Trainer for the three losses."""

import logging
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BartForConditionalGeneration, PreTrainedTokenizerBase
from transformers.trainer_utils import EvalLoopOutput, EvalPrediction

from ..errors import CBQGError
from ..evaluation.rouge import mean_rouge
from ..generation.shortlist import record_tokens
from ..hardware import keep_few_kernels, keep_freed_memory, release_freed_memory
from ..tokens import detokenize, padded
from .arguments import CBQGTrainingArguments
from .batching import EpochSampler, TokenizedPairs, collate
from .objective import LOSS_NAMES, Objective, loss_counts
from .packed_bart import PackedBart, swapped
from .sharing import SharingTrainer
from .validation import mean_losses, write_targets

logger = logging.getLogger(__name__)

_PRECISIONS = {"bf16": torch.bfloat16, "fp16": torch.float16}


class CBQGTrainer(SharingTrainer):
    """Trains BART on `question` and `answer` text columns with `L_qg`, `L_cl` and `L_ar`.

    Args:
        model: A `CBQGModel`, alone or wrapped by peft.
        args: The settings, with the weight of each loss.
        reconstructor: A BART trained to answer questions, with the same vocabulary. `L_ar` needs it. It is moved to
            the training device and put in evaluation mode; its weights never change and are not saved.
        **kwargs: As for `transformers.Trainer`. `processing_class`, the tokenizer, is required.
    """

    args: CBQGTrainingArguments
    loss_is_scaled_for_ga = True

    def __init__(
        self,
        model: Any = None,
        args: CBQGTrainingArguments | None = None,
        *,
        reconstructor: BartForConditionalGeneration | None = None,
        **kwargs: Any,
    ) -> None:
        args = args or CBQGTrainingArguments()
        _check_arguments(args, reconstructor, kwargs)
        if args.n_gpu > 1:
            logger.warning("Training on one of %d GPUs; start with `accelerate launch` to use them all.", args.n_gpu)
            args._n_gpu = 1
        super().__init__(model, args, data_collator=collate, **kwargs)
        self.reconstructor = (
            reconstructor.to(args.device).eval() if reconstructor and args.reconstruction_weight else None
        )
        self._tokenized: dict[int, tuple[Any, TokenizedPairs]] = {}
        self._weights = torch.tensor(args.loss_weights, device=args.device)
        self._logged_terms = torch.zeros_like(self._weights)
        self._logged_steps = 0
        self._prepare_model()
        if args.device.type == "cpu":
            keep_freed_memory()
            keep_few_kernels()

    def _prepare_model(self) -> None:
        """Check the model, record in it what it learns, and build the objective around it."""
        args, bart = self.args, self.bart
        _check_models(bart, self.reconstructor, args)
        bart.config.use_cache = True  # The Trainer turns it off, and it would be saved that way.
        bart.config.direction = args.direction
        bart.config.max_source_length, bart.config.max_target_length = args.length_limits
        # With early stopping, a few short, unlikely questions end the search before a long, likely one is complete.
        length = bart.config.max_target_length + 1
        bart.generation_config.update(max_length=length, max_new_tokens=None, early_stopping=False)
        dtype = _PRECISIONS.get(self.accelerator.mixed_precision, torch.float32)
        frozen = PackedBart(self.reconstructor, dtype, frozen=True) if self.reconstructor else None
        self._objective = Objective(PackedBart(bart, dtype), frozen, args)

    def record_training_data(self) -> None:
        """Note in the model's configuration its language, and which tokens its questions use, for the shortlist."""
        pairs = self._pairs(self.train_dataset, "Training")
        self.bart.config.language = pairs.language
        questions = (example.target.tolist() for example in pairs.examples)
        earlier = getattr(self.bart.config, "question_tokens", None)
        self.bart.config.question_tokens = (
            record_tokens(questions, earlier) if self.args.direction == "question" else None
        )

    def _prepare_for_training(self, *args: Any, **kwargs: Any) -> Any:
        self._prepare_model()  # `model_init` or a checkpoint may have replaced the weights.
        self.record_training_data()
        return super()._prepare_for_training(*args, **kwargs)

    def _get_dataloader(self, dataset: Any, description: str, *args: Any, **kwargs: Any) -> Any:
        return super()._get_dataloader(self._pairs(dataset, description), description, *args, **kwargs)

    def _pairs(self, dataset: Any, description: str) -> TokenizedPairs:
        if id(dataset) not in self._tokenized:
            pairs = TokenizedPairs(dataset, self.processing_class, self.args)
            self._tokenized[id(dataset)] = dataset, pairs  # Holding the data set keeps its id taken.
            if any(pairs.cut_counts.values()) and self.is_world_process_zero():
                logger.warning(
                    "%s: of %d pairs, %d answers were cut at %d tokens and %d questions at %d.",
                    *(description, len(pairs), pairs.cut_counts["answer"], self.args.max_answer_length),
                    *(pairs.cut_counts["question"], self.args.max_question_length),
                )
        return self._tokenized[id(dataset)][1]

    def _get_train_sampler(self, train_dataset: Any = None) -> torch.utils.data.Sampler[int]:
        args = self.args
        if args.train_sampling_strategy == "sequential":
            return torch.utils.data.SequentialSampler(train_dataset)
        grouped = args.train_sampling_strategy == "group_by_length"
        return EpochSampler(
            train_dataset.lengths,
            seed=args.seed if args.data_seed is None else args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            step_size=self.get_total_train_batch_size(args) if grouped else None,
        )

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        return None

    def _get_num_items_in_batch(self, batch_samples: list[dict[str, Tensor]], device: torch.device) -> Tensor | None:
        """Each loss's count over all the accumulated batches of all the ranks."""
        if not batch_samples:
            return None
        counts = torch.stack([loss_counts(batch) for batch in batch_samples]).sum(0).to(device)
        return self.accelerator.reduce(counts, "sum")

    def _step(self, batch: dict[str, Tensor], factors: Tensor) -> tuple[Tensor, Tensor]:
        terms = self._objective(batch, self.args.world_size) * factors
        return (terms * self._weights).sum(), terms.detach()

    def compute_loss(
        self,
        model: nn.Module,
        inputs: dict[str, Tensor],
        return_outputs: bool = False,
        num_items_in_batch: Tensor | None = None,
    ) -> Any:
        """The weighted sum of the losses, each divided by its own global count; and each alone, if asked."""
        counts = num_items_in_batch
        if counts is None:
            counts = self._get_num_items_in_batch([inputs], self.args.device)
        # The step stands in for the model's forward pass, so that data parallelism sees it and averages the
        # gradients; the factor of `world_size` turns that average into a sum.
        with swapped(self.model, "forward", self._step):
            loss, terms = model(inputs, self.args.world_size / counts)
        if model.training:
            self._logged_terms += terms
            self._logged_steps += self.accelerator.sync_gradients
        return (loss, self._by_name(terms)) if return_outputs else loss

    def _by_name(self, terms: Any) -> dict[str, Any]:
        return {
            name: term for name, term, weight in zip(LOSS_NAMES, terms, self.args.loss_weights, strict=True) if weight
        }

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs and self._logged_steps:
            means = self.accelerator.reduce(self._logged_terms, "mean") / self._logged_steps
            logs.update(self._by_name(means.tolist()))
            self._logged_terms.zero_()
            self._logged_steps = 0
        super().log(logs, start_time)

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """A checkpoint stores the shared embedding once, so its other names are not missing."""
        missing = [name for name in load_result.missing_keys if name not in self.bart.all_tied_weights_keys]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))

    def floating_point_ops(self, inputs: dict[str, Tensor]) -> int:
        """Not counted: the stock estimate leaves out most of this step, and walks over every weight each time."""
        return 0

    def evaluation_loop(
        self,
        dataloader: Any,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> EvalLoopOutput:
        """Each loss and, unless `args.prediction_loss_only`, ROUGE of what the model writes."""
        self.model.eval()
        pairs, args = dataloader.dataset, self.args
        losses = mean_losses(self._objective, pairs, args, self.accelerator)
        metrics = {"loss": float(losses @ self._weights), **self._by_name(losses.tolist())}
        written = references = None
        if not args.prediction_loss_only:
            tokenizer = self.processing_class
            release_freed_memory()
            tokens = write_targets(self.model, tokenizer, pairs, self.accelerator)
            release_freed_memory()
            metrics |= mean_rouge([detokenize(tokenizer, row) for row in tokens], pairs.references)
            written = padded(tokens, tokenizer.pad_token_id).numpy()
            references = padded([example.target for example in pairs.examples], tokenizer.pad_token_id).numpy()
            if self.compute_metrics:
                metrics |= self.compute_metrics(EvalPrediction(written, references))
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return EvalLoopOutput(written, references, metrics, len(pairs))


def _check_arguments(args: CBQGTrainingArguments, reconstructor: Any, kwargs: dict[str, Any]) -> None:
    if not isinstance(args, CBQGTrainingArguments):
        raise CBQGError(f"args is a {type(args).__name__}; CBQGTrainer needs CBQGTrainingArguments.")
    if args.reconstruction_weight and reconstructor is None:
        raise CBQGError(
            "The reconstruction loss needs a reconstructor: pass reconstructor=, a model trained with "
            "direction='answer', or set reconstruction_weight=0."
        )
    if not isinstance(kwargs.get("processing_class"), PreTrainedTokenizerBase):
        raise CBQGError("CBQGTrainer reads text, so it needs the tokenizer as processing_class=.")
    for name in ("data_collator", "compute_loss_func"):
        if kwargs.pop(name, None) is not None:
            raise CBQGError(f"CBQGTrainer makes its own batches and loss, so it takes no {name}.")


def _check_models(bart: Any, reconstructor: Any, args: CBQGTrainingArguments) -> None:
    for model in filter(None, (bart, reconstructor)):
        if not isinstance(model, BartForConditionalGeneration):
            raise CBQGError(f"Expected a BART with its language-model head, but got a {type(model).__name__}.")
        if max(args.length_limits) > model.config.max_position_embeddings:
            raise CBQGError(
                f"The model has {model.config.max_position_embeddings} positions; "
                "set max_answer_length and max_question_length to no more than that."
            )
    if reconstructor is None:
        return
    if reconstructor is bart or getattr(reconstructor.config, "direction", None) == args.direction:
        raise CBQGError(f"The reconstructor writes {args.direction}s, as the model does; it must go the other way.")
    if reconstructor.config.vocab_size != bart.config.vocab_size:
        raise CBQGError(
            f"The reconstructor has {reconstructor.config.vocab_size} tokens and the model {bart.config.vocab_size}; "
            "they must share a vocabulary."
        )
