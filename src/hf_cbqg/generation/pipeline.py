"""The `question-generation` pipeline."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from transformers import Pipeline

from ..errors import CBQGError
from ..folders import FileName
from ..loading import MODEL_TYPES, ModelName, load_model
from .writer import Writer

TASK = "question-generation"
_OPTIONS = ("num_questions", "decoding", "seed", "num_beams", "min_new_tokens", "max_new_tokens", "batch_size")

Questions = list[dict[str, Any]]


class QuestionGenerationPipeline(Pipeline):
    """Writes questions for answers: `[{"question", "score"}, ...]` for each text, best first.

    The score, from 0 to 1, says how specific the question is to its text. A malformed question scores 0.

    Args:
        precision: "auto", "int8", "bfloat16" or "float32".
        shortlist: Whether to score only the likely tokens; by default with int8.
        **kwargs: As for `transformers.Pipeline`, and defaults for the options of a call.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, precision: str = "auto", shortlist: bool | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.model.config.model_type not in MODEL_TYPES:
            raise CBQGError(f"The model's type is {self.model.config.model_type!r}; only BART models are supported.")
        self.writer = Writer(self.model, self.tokenizer, precision, shortlist)
        if self.writer.direction != "question":
            raise CBQGError("This model writes answers, not questions; use `cbqg answer` or hf_cbqg.answer.")

    def __call__(self, inputs: str | Iterable[str], **options: Any) -> Any:
        """Questions for a text; a list of them for a list or tuple of texts; an iterator for any other iterable.

        Options: `num_questions` (1 to 100), `decoding` ("beam" or "best"), `seed`, `num_beams`, `min_new_tokens`,
        `max_new_tokens`, and `batch_size`, the most texts to decode at once.
        """
        options = {"batch_size": self._batch_size, **self._forward_params, **self._sanitize_parameters(**options)[1]}
        if isinstance(inputs, str):
            return self.run_single([inputs], {}, options, {})[0]
        if isinstance(inputs, Mapping | bytes) or not (isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")):
            raise CBQGError(f"The input must be a text or several, but it is a {type(inputs).__name__}.")
        results = self._stream(iter(inputs), options)
        return list(results) if isinstance(inputs, list | tuple) else results

    def score(self, answers: Sequence[str], questions: Sequence[str]) -> list[float]:
        """The score of each question, whoever wrote it, for the answer at the same place."""
        self.writer.model = self.model
        return self.writer.score(answers, questions)

    def _stream(self, texts: Iterator[str], options: dict[str, Any]) -> Iterator[Questions]:
        while window := list(itertools.islice(texts, self.writer.window)):
            yield from self.run_single(window, {}, options, {})

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := [name for name in options if name not in _OPTIONS]:
            raise CBQGError(f"Unknown option {unknown[0]!r}; the options are: {', '.join(_OPTIONS)}.")
        return {}, options, {}

    def preprocess(self, texts: list[str]) -> list[str]:
        return texts

    def _forward(self, texts: list[str], num_questions: int = 1, **options: Any) -> list[list[tuple[str, float]]]:
        self.writer.model = self.model  # Callers may assign another model to the pipeline.
        return self.writer.write(texts, num_questions, **options)

    def postprocess(self, results: list[list[tuple[str, float]]]) -> list[Questions]:
        return [[{"question": text, "score": score} for text, score in ranked] for ranked in results]

    def save_pretrained(self, save_directory: FileName, **kwargs: Any) -> None:
        """Save the model and tokenizer. The pipeline's code stays in the package."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.tokenizer.save_pretrained(save_directory)


def load_generator(
    model: ModelName | None = None, *, device: str | None = None, **options: Any
) -> QuestionGenerationPipeline:
    """The `question-generation` pipeline for a folder, a Hub id or the packaged model, on `device` or the best."""
    network, tokenizer = load_model(model, device)
    return QuestionGenerationPipeline(network, tokenizer, task=TASK, device=network.device, **options)
