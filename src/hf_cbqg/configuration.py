"""The model's configuration. Checkpoints carry a copy of this file, so it imports only transformers."""

from typing import Any

from transformers import BartConfig

FORMAT_VERSION = 1


class CBQGConfig(BartConfig):
    """BART's configuration, plus what the model was trained to do.

    Args:
        direction: What the model writes: "question", "answer", or None before it is trained.
        max_source_length: The most tokens that it read in training.
        max_target_length: The most tokens that it wrote in training.
        question_tokens: Ids of the rarer tokens of the training questions, for the decoder's shortlist.
        language: The ISO 639 code of the language of its training answers.
        reads_headings: Whether it was trained on passages under their titles and headings.
        format_version: The version of the checkpoint's layout.
    """

    model_type = "cbqg"

    direction: str | None = None
    max_source_length: int = 256
    max_target_length: int = 128
    question_tokens: str | None = None
    language: str = "en"
    reads_headings: bool = False
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This checkpoint has format {self.format_version}; upgrade hf_cbqg to open it.")
        self.max_source_length = min(self.max_source_length, self.max_position_embeddings)
        self.max_target_length = min(self.max_target_length, self.max_position_embeddings)
        self.auto_map = {
            "AutoConfig": "configuration.CBQGConfig",
            "AutoModel": "modeling.CBQGModel",
            "AutoModelForSeq2SeqLM": "modeling.CBQGModel",
        }

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read a plain BART's configuration as our own: the weights are the same."""
        values, unused = super().get_config_dict(*args, **kwargs)
        if values.get("model_type") == "bart":
            values["model_type"] = cls.model_type
        return values, unused
