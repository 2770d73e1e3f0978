"""The Rate tab. The browser is never told which system wrote a question."""

from typing import Any

import gradio

from ..errors import CBQGError
from ..evaluation.studies import CRITERIA, SCALE, Study, rater_key
from .markup import panel, render

_MEANINGS = {
    "fluency": "Is it natural, grammatical English?",
    "relevance": "Is it about the answer's subject?",
    "correctness": "Does the answer answer it?",
}


def build(study: Study) -> None:
    current = gradio.State(None)  # The rater, and the number of the item.
    with gradio.Row(equal_height=True):
        name = gradio.Textbox(label="Your name", max_lines=1, elem_id="rater")
        start = gradio.Button("Start or go on")
    item, questions, scores = panel(elem_id="item"), [], []
    with gradio.Row():
        for letter in "AB":
            with gradio.Column():
                questions.append(panel(elem_id=f"question-{letter}"))
                scores += [
                    gradio.Radio(list(SCALE), label=f"{criterion.title()} of {letter}", info=f"{meaning} 5 is best.")
                    for criterion, meaning in _MEANINGS.items()
                ]
    problem = panel(elem_id="problem")
    outputs = [current, item, *questions, *scores, problem]

    def next_item(rater: str) -> Any:
        if not rater.strip():
            return {problem: render("notice", "Give your name first.")}
        done = {number for who, number in study.scores() if who == rater_key(rater)}
        number = next((number for number in range(len(study.items)) if number not in done), None)
        blank = [*[None] * len(scores), ""]
        if number is None:
            return [None, render("notice", f"You have rated all {len(study.items)} items."), "", "", *blank]
        shown = study.items[number]
        heading = render("item", f"Item {number + 1} of {len(study.items)}", shown["answer"], shown["reference"])
        pair = [render("candidate", letter, shown[system]) for letter, system in zip("AB", shown["order"], strict=True)]
        return [(rater, number), heading, *pair, *blank]

    def save(place: tuple[str, int] | None, *given: int | None) -> Any:
        if place is None:
            return {problem: render("notice", "There is no item to rate; press Start.")}
        rater, number = place
        remaining = iter(given)
        by_system = {system: {one: next(remaining) for one in CRITERIA} for system in study.items[number]["order"]}
        try:
            study.rate(rater, number, by_system)  # type: ignore[arg-type]
        except CBQGError as error:
            return {problem: render("notice", f"Not saved. {error}")}
        return next_item(rater)

    gradio.on([start.click, name.submit], next_item, [name], outputs, show_progress="hidden")
    gradio.Button("Save and go on", variant="primary").click(save, [current, *scores], outputs, show_progress="hidden")
