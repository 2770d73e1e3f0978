"""Files in, question records out."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..data.language import is_language
from ..documents.asking import Method
from ..documents.inputs import Inputs
from ..documents.passages import UNITS
from ..errors import CBQGError, require_choice, require_count
from ..folders import FileName
from ..generation.neural import NeuralMethod
from ..generation.pipeline import QuestionGenerationPipeline, load_generator
from ..generation.writer import check_request
from ..loading import ModelName
from ..syntactic.resources import require_libraries
from .journal import Journal
from .outputs import STANDARD_OUTPUT, choose_format
from .ranks import Ranks
from .records import Question
from .running import Job
from .summary import Summary

METHODS = ("neural", "syntactic")
_ANY_LANGUAGE = "any"
_OWN_OPTIONS = {
    "neural": ("model", "decoding", "headings", "precision", "device"),
    "syntactic": ("domain", "paraphrase", "min_similarity", "simplify", "hypernyms"),
}


def generate(
    inputs: Any,
    model: ModelName | QuestionGenerationPipeline | None = None,
    *,
    method: str = "neural",
    num_questions: int | None = None,
    min_score: float | None = None,
    unit: str | None = None,
    output: FileName | None = None,
    format: str | None = None,
    decoding: str = "beam",
    seed: int = 0,
    headings: bool | None = None,
    domain: FileName | None = None,
    paraphrase: str = "domain",
    min_similarity: float = 0.5,
    simplify: bool = True,
    hypernyms: bool = True,
    language: str | None = None,
    batch_size: int | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    precision: str = "auto",
    device: str | None = None,
) -> Iterator[Question]:
    """Questions for the passages of documents and tables, in input order and best first.

    The options, the model and the start of the input are checked now. The questions are made, and written to `output`,
    as the iterator is consumed. If some files could not be read, it raises `CBQGError` once the others are done.

    Args:
        inputs: A file's or folder's name, "-" for standard input, or a `datasets.Dataset`; or a list of those.
        model: A checkpoint's folder or Hub id, or a pipeline from `load_generator`; by default the packaged model.
        method: "neural", or "syntactic" for factoid questions with short answers.
        num_questions: The most questions for a passage: by default 1, or 4 with the syntactic method.
        min_score: Questions that score less are left out, and counted. Each method has its default; 0 keeps all.
        unit: "record", "paragraph" or "sentence". By default a table's records and a document's paragraphs, or
            sentences with the syntactic method.
        output: A new file or folder to write to as well, or that of this same job, to resume it.
        format: "jsonl", "csv", "parquet", "beir", "chat" or "anki". By default what the output's suffix implies.
            Without `output`, it is written to standard output.
        decoding: "beam", or "best" to choose among many candidates, which is slower.
        seed: Seeds the samples of "best", and those that make up the number of questions.
        headings: Whether the model reads a passage's title and heading too. By default, if it was trained to.
        domain: A folder that `hf_cbqg.domain` made, for the syntactic method.
        paraphrase: How it chooses a verb's synonym: "domain", "first" or "none".
        min_similarity: The least cosine of that synonym in the domain model.
        simplify: Whether it asks about the simple statements inside a sentence.
        hypernyms: Whether it asks "What country ..." rather than "What ...".
        language: The code of the language to ask about, or "any". By default the model's.
        batch_size: Passages to ask about and save at a time.
    """
    options = dict(locals())
    _check(options)
    target = None
    if output is not None or format is not None:
        path = Path(output or STANDARD_OUTPUT)
        target = path, choose_format(path, format)
    ranks = Ranks()
    journal = Journal(target[0]) if target and str(target[0]) != STANDARD_OUTPUT else None
    if ranks.is_first:
        if journal:
            journal.check_output()
        sources = Inputs(
            inputs, [Path(STANDARD_OUTPUT), Path(output or STANDARD_OUTPUT)], text_column, id_column, encoding
        )
    asker = _load_method(options | {"device": device or ranks.device})
    summary = Summary(num_questions or asker.count, asker.min_score if min_score is None else min_score)
    ask = functools.partial(asker.ask, count=summary.count)
    if not ranks.is_first:
        ranks.serve(ask)
        return iter([])
    unit, language = unit or asker.unit, None if language == _ANY_LANGUAGE else language or asker.language
    settings = {name: options[name] for name in ("method", "batch_size", "text_column", "id_column", "encoding")}
    settings |= {"num_questions": summary.count, "min_score": summary.min_score, "unit": unit, "language": language}
    settings |= asker.settings | {"format": target and target[1], "inputs": journal and sources.digest()}
    return Job(sources, asker, ask, ranks, summary, unit, language, batch_size, target, journal, settings).start()


def _check(options: dict[str, Any]) -> None:
    require_choice("method", options["method"], METHODS)
    count = options["num_questions"]
    check_request(1 if count is None else count, options["decoding"], options["seed"])
    for name in "min_score", "min_similarity":
        if options[name] is not None and not 0 <= options[name] <= 1:
            raise CBQGError(f"{name} is {options[name]}; it must be from 0 to 1.")
    if options["unit"] is not None:
        require_choice("unit", options["unit"], UNITS)
    if options["batch_size"] is not None:
        require_count("batch_size", options["batch_size"])
    if options["language"] not in (None, _ANY_LANGUAGE) and not is_language(options["language"]):
        raise CBQGError(f"language is {options['language']!r}; give a code such as en or de, or {_ANY_LANGUAGE}.")
    defaults = generate.__kwdefaults__ or {}
    for method, names in _OWN_OPTIONS.items():
        if method != options["method"] and (given := [name for name in names if options[name] != defaults.get(name)]):
            raise CBQGError(f"{given[0]} is an option of --method {method}; choose that, or leave it out.")


def _load_method(options: dict[str, Any]) -> Method:
    if options["method"] == "syntactic":
        require_libraries()
        from ..syntactic.method import SyntacticMethod

        return SyntacticMethod(**{name: options[name] for name in _OWN_OPTIONS["syntactic"]})
    if not isinstance(generator := options["model"], QuestionGenerationPipeline):
        generator = load_generator(generator, device=options["device"], precision=options["precision"])
    return NeuralMethod(generator.writer, options["decoding"], options["seed"], options["headings"])
