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
AnyModel = Annotated[str | None, Option(help="A checkpoint's folder or Hub id; by default the packaged model.")]
Decoding = Annotated[str, Option(help="beam, or best: slower, and chosen among many candidates.")]
QuestionColumn = Annotated[str | None, Option(help="The question column, if its name is unusual.")]
AnswerColumn = Annotated[str | None, Option(help="The answer column, if its name is unusual.")]
TextColumn = Annotated[str | None, Option(help="A table's text column, if not text or answer.")]
Split = Annotated[str, Option(help="test, validation, train or all.")]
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
    logger.handlers[0].setFormatter(display.PlainFormatter())
    logger.setLevel(logging.INFO)
    return getattr(hf_cbqg, function)(**options)


@app.command()
def train(
    data: Data,
    output: Annotated[str, Option(help="A new folder for the model; the same one again resumes the run.")],
    base: Annotated[str, Option(help="The BART to start from; default is the packaged model.")] = "facebook/bart-base",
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
    recipe: Annotated[str | None, Option(help="paper: the paper's settings, with no label smoothing.")] = None,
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
    inputs: Annotated[list[str], Argument(help="Documents, tables or folders of them; - is standard input.")],
    model: AnyModel = None,
    method: Annotated[str, Option(help="neural, or syntactic for factoid questions with short answers.")] = "neural",
    num_questions: Annotated[
        int | None, Option("-n", "--num-questions", help="The most questions for a passage: 1, or 4 if syntactic.")
    ] = None,
    min_score: Annotated[float | None, Option(help="Leave out questions that score less; 0 keeps all.")] = None,
    unit: Annotated[str | None, Option(help="record (default for tables), paragraph or sentence.")] = None,
    output: Annotated[str | None, Option(help="A new file or folder; the same one again resumes the job.")] = None,
    format: Annotated[str | None, Option(help="jsonl, csv, parquet, beir, chat or anki; by default by suffix.")] = None,
    decoding: Decoding = "beam",
    seed: Annotated[int, Option(help="Seeds any sampling.")] = 0,
    headings: Annotated[
        bool | None, Option(help="Give the model titles and headings; by default if it knows them.")
    ] = None,
    domain: Annotated[str | None, Option(help="Syntactic: a folder that `cbqg domain` made.")] = None,
    paraphrase: Annotated[str, Option(help="Syntactic: choose verbs by domain, first synonym, or none.")] = "domain",
    min_similarity: Annotated[float, Option(help="Syntactic: the least cosine of a verb's synonym.")] = 0.5,
    simplify: Annotated[bool, Option(help="Syntactic: ask about the simple statements in a sentence.")] = True,
    hypernyms: Annotated[bool, Option(help='Syntactic: ask "What country", not just "What".')] = True,
    language: Annotated[str | None, Option(help="The language to ask about, or any; by default the model's.")] = None,
    batch_size: Annotated[int | None, Option(help="Passages to ask about and save at a time.")] = None,
    text_column: TextColumn = None,
    id_column: Annotated[str | None, Option(help="The column that names a table's records, if not id.")] = None,
    encoding: Encoding = None,
    precision: Precision = "auto",
    device: Device = None,
) -> None:
    """Write questions for the passages of files."""
    options = dict(locals())
    as_table = output is None and format is None and sys.stdout.isatty()
    for question in _call("generate", options if as_table else options | {"output": output or "-"}):
        if as_table:
            print(display.question_lines(question))


@app.command()
def evaluate(
    data: Data,
    model: AnyModel = None,
    against: Annotated[str | None, Option(help="A second model, for the paired difference.")] = None,
    split: Split = "test",
    decoding: Decoding = "beam",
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
def domain(
    corpus: Annotated[list[str], Argument(help="A field's documents, tables or folders of them.")],
    output: Annotated[str, Option(help="A new folder.")],
    probes: Annotated[str | None, Option(help="A file of probes, to choose the window and size by.")] = None,
    seed: Annotated[int, Option(help="Seeds the vectors.")] = 0,
    text_column: TextColumn = None,
    encoding: Encoding = None,
) -> None:
    """Learn a field's words, for generate --method syntactic."""
    _print_report(_call("domain", locals()))


@app.command()
def setup() -> None:
    """Download the parser and WordNet, which the syntactic method needs."""
    _call("setup", {})


@app.command()
def review(
    file: Annotated[str | None, Argument(help="A results file to review, or a study's folder to rate.")] = None,
    model: AnyModel = None,
    domain: Annotated[str | None, Option(help="A domain model, for trying the syntactic method.")] = None,
    port: Annotated[int | None, Option(help="By default the first free one from 7860.")] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a page on this machine to try, review or rate questions."""
    _call("review", locals())


@app.command()
def study(
    data: Data,
    output: Annotated[str, Option(help="A new folder.")],
    against: Annotated[str, Option(help="The second model.")],
    model: AnyModel = None,
    items: Annotated[int, Option(help="The number of pairs to sample.")] = 100,
    split: Split = "test",
    decoding: Decoding = "beam",
    seed: Annotated[int, Option(help="Seeds the sample and its order.")] = 0,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Make a blind sample of two models' questions, to rate with `cbqg review`."""
    print(_call("study", locals()))


@app.command()
def ratings(folder: Annotated[str, Argument(help="A study's folder.")]) -> None:
    """Report what a study's raters found."""
    _print_report(_call("ratings", locals()))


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
        _print_report(report)


@data_app.command()
def build_wikicqa(
    pages: Annotated[str, Argument(help="Saved wikiHow pages or WARC files, or a table of raw pairs.")],
    output: Annotated[str, Option(help="A new folder, usually wikicqa.")],
    seed: Annotated[int, Option(help="Seeds the shuffle before the split.")] = 42,
    encoding: Encoding = None,
) -> None:
    """Make the WikiCQA data set with the paper's rules."""
    _print_report(_call("build_wikicqa", locals()))


def _print_report(report: dict[str, Any]) -> None:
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
