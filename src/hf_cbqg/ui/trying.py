"""The Try tab."""

import functools
import itertools
import tempfile
from pathlib import Path

import gradio

from ..data.files import file_type
from ..documents.reading import DOCUMENT_TYPES, extract_text
from ..errors import CBQGError
from ..folders import FileName
from ..generation.pipeline import load_generator
from ..jobs.job import METHODS, generate
from ..jobs.records import Question
from ..loading import ModelName
from .markup import panel, render

_MOST_SHOWN, _MOST_FOR_A_PASSAGE = 100, 10
_AROUND = 160


def build(model: ModelName | None, domain: FileName | None) -> None:
    generator = functools.cache(lambda: load_generator(model))

    def ask(path: Path, method: str, count: int) -> str:
        options = {"model": generator()} if method == "neural" else {"domain": domain}
        found = generate(path, method=method, num_questions=count, batch_size=32, **options)
        questions = list(itertools.islice(found, _MOST_SHOWN + 1))
        text = extract_text(path) if file_type(path) in DOCUMENT_TYPES else None
        status = f"{len(questions)} questions."
        if len(questions) > _MOST_SHOWN:
            status = f"The first {_MOST_SHOWN} questions. For all of them, use cbqg generate."
        return render(
            "cards", status, [(one, one.question, surroundings(one, text)) for one in questions[:_MOST_SHOWN]]
        )

    def respond(text: str, file: str | None, method: str, count: int) -> str:
        try:
            if file and text.strip():
                raise CBQGError("Give a text or a file, not both.")
            with tempfile.TemporaryDirectory() as folder:
                (pasted := Path(folder, "text.txt")).write_text(text, encoding="utf-8", errors="replace")
                return ask(Path(file or pasted), method, count)
        except CBQGError as error:
            return render("notice", str(error).replace(file, Path(file).name) if file else error)

    with gradio.Row():
        text = gradio.Textbox(label="Text", lines=7, max_lines=14, scale=3, elem_id="text")
        file = gradio.File(label="Or a file", height=200)
    with gradio.Row():
        method = gradio.Radio(list(METHODS), value=METHODS[0], label="Method")
        count = gradio.Slider(1, _MOST_FOR_A_PASSAGE, value=1, step=1, label="Questions for each passage")
    button = gradio.Button("Ask", variant="primary")
    button.click(respond, [text, file, method, count], panel(elem_id="tried", min_height=80))


def surroundings(question: Question, text: str | None = None) -> tuple[str, str]:
    """What stands just before and after the answer: in the source's `text`, or else in its sentence."""
    if text is None:
        before, _, after = (question.context or "").partition(question.answer)
        return before, after
    before, after = text[max(0, question.start - _AROUND) : question.start], text[question.end : question.end + _AROUND]
    before = before if question.start <= _AROUND else "… " + before.partition(" ")[2]
    after = after if question.end + _AROUND >= len(text) else after.rpartition(" ")[0] + " …"
    return before.rpartition("\n\n")[2], after.partition("\n\n")[0]
