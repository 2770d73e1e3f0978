"""The part of the trainer that saves and uploads what users load: no optimizer state, pickle or local path."""

import copy
import tempfile
from pathlib import Path
from typing import Any

from peft import PeftModel
from transformers import BartForConditionalGeneration, Trainer

from .. import packaged
from ..data.licences import card_licence, strictest
from ..data.locating import origin
from ..errors import CBQGError
from ..hub.card import CARD_NAME, write_card
from ..hub.push import create_repository, upload

ADAPTER_FOLDER = "adapter"
_CARD_SETTINGS = (
    *("generation_weight", "contrastive_weight", "reconstruction_weight", "contrastive_positive"),
    *("contrastive_pooling", "contrastive_temperature", "gumbel_temperature", "label_smoothing_factor"),
    *("learning_rate", "max_answer_length", "max_question_length", "bf16", "seed"),
)


class SharingTrainer(Trainer):
    @property
    def bart(self) -> BartForConditionalGeneration:
        return self.model.get_base_model() if isinstance(self.model, PeftModel) else self.model

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save a model that `AutoModel` loads: after a LoRA run it is merged, with the adapter in a subfolder."""
        if _internal_call:  # A checkpoint to resume from needs the adapter unmerged.
            super().save_model(output_dir, _internal_call)
            return
        if self.args.should_save:
            self._save_shareable(Path(output_dir or self.args.output_dir))
        if self.args.push_to_hub:
            self.push_to_hub("Save model")

    def _save_shareable(self, folder: Path) -> None:
        model = self.model
        if isinstance(model, PeftModel):
            model.save_pretrained(folder / ADAPTER_FOLDER, save_embedding_layers=False)
            (folder / ADAPTER_FOLDER / CARD_NAME).unlink(missing_ok=True)  # peft's unfilled template
            model = copy.deepcopy(model).merge_and_unload()
        model.save_pretrained(folder)
        self.processing_class.save_pretrained(folder)
        write_card(folder, self.card_facts())

    def card_facts(self) -> dict[str, Any]:
        """What `model_card` needs to know of this run."""
        base = self.bart.name_or_path
        base_licence: str | None
        if getattr(self.bart, "is_packaged", False):
            base, base_licence = packaged.BASE, packaged.LICENCE
        else:
            base_licence = card_licence(base, "model") if base else None
        dataset, data_licence = origin(self.train_dataset)
        settings = {name: getattr(self.args, name) for name in _CARD_SETTINGS}
        settings |= {"batch_size": self.get_total_train_batch_size(self.args), "steps": self.state.global_step}
        facts = {
            "direction": self.args.direction,
            "base_model": base if base and not Path(base).exists() else None,
            "dataset": dataset,
            "data_license": data_licence,
            "license": strictest(base_licence, data_licence),
            "training_pairs": self.train_dataset and len(self.train_dataset),
            "settings": settings | {"lora": isinstance(self.model, PeftModel)},
        }
        # Only an evaluation of the weights that the trainer now holds describes them.
        step = self.state.best_global_step if self.args.load_best_model_at_end else self.state.global_step
        for entry in self.state.log_history:
            if entry["step"] == step and "eval_rougeL" in entry:
                scores = {name.removeprefix("eval_"): value for name, value in entry.items()}
                facts |= {"scores": scores, "split": "validation"}
        return facts

    def create_model_card(self) -> None:
        """Write the card in the output folder, unless the one there has been edited."""
        if self.is_world_process_zero():
            write_card(Path(self.args.output_dir), self.card_facts())

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            public = (self.args.hub_private_repo if private is None else private) is False
            self.hub_model_id = create_repository(name, "model", public, token or self.args.hub_token).repo_id
            self.push_in_progress = None

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
    ) -> Any:
        """Upload the model and its card, and nothing else. A new repository is private unless `private` is False."""
        if not blocking:
            raise CBQGError("CBQGTrainer uploads in the foreground; leave out blocking=False.")
        if not self.is_world_process_zero():
            return None
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        if self.hub_model_id is None:
            self.init_hf_repo(token, private)
        self.create_model_card()
        with tempfile.TemporaryDirectory(dir=self.args.output_dir) as name:
            self._save_shareable(Path(name))
            Path(name, CARD_NAME).write_bytes(Path(self.args.output_dir, CARD_NAME).read_bytes())
            token, revision = token or self.args.hub_token, revision or self.args.hub_revision
            return upload(
                Path(name), self.hub_model_id, "model", message=commit_message, token=token, revision=revision
            )

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.hub_strategy != "end":
            self.push_to_hub(f"Training in progress, step {self.state.global_step}")
