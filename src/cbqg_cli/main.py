"""Each command is a thin shell over the `hf_cbqg` function of the same name and options."""

import json
import logging
import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from . import display

app = typer.Typer(
    help="Turn text into questions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data_app = typer.Typer(help="Look at pairs, or build WikiCQA.", no_args_is_help=True)
app.add_typer(data_app, name="data")

Data = Annotated[str, Argument(help="A file of pairs, a folder of split files, a Hub id, or wikicqa, gooaq-s or eli5.")]
Model = Annotated[str, Option(help="A checkpoint's folder or Hub id.")]
QuestionColumn = Annotated[str | None, Option(help="The question column, if its name is unusual.")]
AnswerColumn = Annotated[str | None, Option(help="The answer column, if its name is unusual.")]
Encoding = Annotated[str | None, Option(help="The files' encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Precision = Annotated[str, Option(help="auto, int8, bfloat16 or float32.")]
Public = Annotated[bool, Option("--public", help="Make a new Hub repository public; by default it is private.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 and so on; by default the best there is.")]


def _call(function: str, options: dict[str, Any]) -> Any:
    import transformers

    import hf_cbqg

    transformers.logging.disable_progress_bar()
    logger = logging.getLogger("hf_cbqg")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)
    return getattr(hf_cbqg, function)(**options)


@app.command()
def train(
    data: Data,
    output: Annotated[str, Option(help="A new folder for the model; the same one again resumes the run.")],
    base: Annotated[str, Option(help="The BART to start from.")] = "facebook/bart-base",
    epochs: Annotated[float, Option(help="Passes over the training pairs, in each stage.")] = 5,
    max_steps: Annotated[int | None, Option(help="Steps in each stage, instead of epochs.")] = None,
    max_pairs: Annotated[int | None, Option(help="Use only the first so many training pairs.")] = None,
    batch_size: Annotated[int, Option(help="Pairs in a step, in each process.")] = 16,
    learning_rate: Annotated[float | None, Option(help="By default 5e-5, or 5e-4 with --lora.")] = None,
    seed: Annotated[int, Option(help="Seeds the order of the batches, dropout and the noise.")] = 42,
    lora: Annotated[bool, Option("--lora", help="Train adapters instead of all the weights.")] = False,
    contrastive: Annotated[str | None, Option(help="The positives: question (default), dropout or none.")] = None,
    pooling: Annotated[str | None, Option(help="The states to contrast: first (default) or mean.")] = None,
    reconstruction: Annotated[bool | None, Option(help="Use the reconstruction loss (default).")] = None,
    reconstructor: Annotated[str | None, Option(help="Reuse a model trained with --direction answer.")] = None,
    direction: Annotated[str, Option(help="What the model writes: question, or answer (plain loss).")] = "question",
    data_license: Annotated[str | None, Option(help="The data's licence, such as cc-by-nc-4.0, for the card.")] = None,
    push_to: Annotated[str | None, Option(help="A Hub repository to upload the finished model to.")] = None,
    public: Public = False,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Train a model on question-answer pairs."""
    record = _call("train", locals())
    if not _is_main_process():
        return
    if sys.stdout.isatty():
        print(display.scores_table(record["test"]), *map(display.sample_lines, record.get("samples", [])), sep="\n")
    else:
        print(json.dumps(record))


@app.command()
def generate(
    inputs: Annotated[list[str], Argument(help="Text files or tables; - is standard input.")],
    model: Model,
    num_questions: Annotated[int, Option("-n", "--num-questions", help="The most questions for a passage.")] = 1,
    min_score: Annotated[float, Option(help="Leave out questions that score less, from 0 to 1.")] = 0.0,
    unit: Annotated[str | None, Option(help="record (default for tables), paragraph (for text) or sentence.")] = None,
    output: Annotated[str | None, Option(help="A new .jsonl file, instead of standard output.")] = None,
    text_column: Annotated[str | None, Option(help="A table's text column, if not text or answer.")] = None,
    id_column: Annotated[str | None, Option(help="The column that names a table's records, if not id.")] = None,
    encoding: Encoding = None,
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Write questions for the passages of files."""
    for question in _call("generate", locals()):
        if output is None:
            print(display.question_lines(question) if sys.stdout.isatty() else question.to_json())


@app.command()
def evaluate(
    data: Data,
    model: Model,
    against: Annotated[str | None, Option(help="A second model, for the paired difference.")] = None,
    split: Annotated[str, Option(help="test, validation, train or all.")] = "test",
    as_json: Annotated[bool, Option("--json", help="Print JSON on a terminal too.")] = False,
    precision: Precision = "auto",
    device: Device = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Score a model's ROUGE on held-out pairs."""
    report = _call("evaluate", {name: value for name, value in locals().items() if name != "as_json"})
    print(display.scores_table(report) if sys.stdout.isatty() and not as_json else json.dumps(report))


@app.command()
def answer(
    questions: Annotated[list[str], Argument(help="One or more questions.")],
    model: Model,
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Answer questions with a model trained with --direction answer."""
    for result in _call("answer", locals()):
        print(display.plain(result["answer"]) if sys.stdout.isatty() else json.dumps(result))


@app.command()
def push(
    folder: Annotated[str, Argument(help="A model's or a data set's folder.")],
    repo: Annotated[str, Argument(help="The Hub repository, as OWNER/NAME.")],
    public: Public = False,
    replace_card: Annotated[bool, Option("--replace-card", help="Replace a card that was edited on the Hub.")] = False,
) -> None:
    """Upload a model or a data set to the Hub."""
    print(_call("push", locals()))


@app.command()
def export(
    model: Annotated[str, Argument(help="A checkpoint's folder or Hub id.")],
    to: Annotated[str, Option(help="bart or ctranslate2.")],
    output: Annotated[str, Option(help="A new folder.")],
) -> None:
    """Write a model for use without this package."""
    print(_call("export", locals()))


@data_app.command()
def show(
    data: Data, question_column: QuestionColumn = None, answer_column: AnswerColumn = None, encoding: Encoding = None
) -> None:
    """Print the pairs as they were understood, as JSON Lines."""
    for pair in _call("show", locals()):
        print(json.dumps(pair))


@data_app.command()
def stats(
    data: Annotated[list[str], Argument(help="One or more data sets, each named as for train.")],
    plot: Annotated[str | None, Option(help="A new .png, .svg or .pdf file for the plots.")] = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Count pairs, and compare the lengths and first words of data sets."""
    for report in _call("stats", locals()):
        print(display.outline(report) if sys.stdout.isatty() else json.dumps(report))


@data_app.command()
def build_wikicqa(
    pages: Annotated[str, Argument(help="Saved wikiHow pages or WARC files, or a table of raw pairs.")],
    output: Annotated[str, Option(help="A new folder, usually wikicqa.")],
    seed: Annotated[int, Option(help="Seeds the shuffle before the split.")] = 42,
    encoding: Encoding = None,
) -> None:
    """Make the WikiCQA data set with the paper's rules."""
    report = _call("build_wikicqa", locals())
    print(display.outline(report) if sys.stdout.isatty() else json.dumps(report))


def _is_main_process() -> bool:
    from accelerate import PartialState

    return PartialState().is_main_process


def run() -> None:
    try:
        app()
    except Exception as error:
        from hf_cbqg import CBQGError

        if not isinstance(error, CBQGError | OSError):
            raise
        sys.exit(f"cbqg: {display.plain(str(error))}")
