"""One stage of the recipe: fine-tune a model, resuming if it was stopped, and keep its best epoch."""

import logging
from pathlib import Path
from typing import Any

from datasets import DatasetDict
from peft import LoraConfig, get_peft_model
from transformers import PreTrainedTokenizerBase, PrinterCallback, TrainerState, set_seed
from transformers.trainer import TRAINER_STATE_NAME

from ..modeling import CBQGModel
from .arguments import CBQGTrainingArguments
from .callbacks import Progress, SaveByTheClock
from .run_folder import last_checkpoint
from .trainer import CBQGTrainer

logger = logging.getLogger(__name__)

LORA_TARGETS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]


def stage_arguments(folder: Path, best_by: str, **settings: Any) -> CBQGTrainingArguments:
    """Arguments that evaluate and save at each epoch's end, and keep the epoch that is `best_by` "loss" or "rougeL"."""
    return CBQGTrainingArguments(
        str(folder),
        eval_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=1,
        load_best_model_at_end=True,
        metric_for_best_model=best_by,
        prediction_loss_only=best_by == "loss",
        logging_steps=10,
        disable_tqdm=True,
        report_to="none",
        **settings,
    )


def fit(
    title: str,
    model: Any,
    tokenizer: PreTrainedTokenizerBase,
    pairs: DatasetDict,
    args: CBQGTrainingArguments,
    lora: bool,
    reconstructor: CBQGModel | None = None,
) -> CBQGTrainer:
    """The trainer, holding the model of the best epoch."""
    if lora:
        set_seed(args.seed)
        model = get_peft_model(model, LoraConfig(r=16, lora_alpha=32, target_modules=LORA_TARGETS))
    trainer = CBQGTrainer(
        model,
        args,
        reconstructor=reconstructor,
        train_dataset=pairs["train"],
        eval_dataset=pairs["validation"],
        processing_class=tokenizer,
        callbacks=[SaveByTheClock(), Progress(title)],
    )
    trainer.remove_callback(PrinterCallback)
    checkpoint = last_checkpoint(Path(args.output_dir))
    if checkpoint:
        state = TrainerState.load_from_json(checkpoint / TRAINER_STATE_NAME)
        logger.info("%s: resuming at step %d of %d.", title, state.global_step, state.max_steps)
        if state.global_step >= state.max_steps:  # The Trainer would take one step too many.
            trainer.state = state
            trainer.record_training_data()
            trainer._load_from_checkpoint(str(checkpoint.with_name(f"checkpoint-{state.best_global_step}")))
            return trainer
    trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    return trainer
