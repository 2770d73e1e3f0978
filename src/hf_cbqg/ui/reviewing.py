"""The Review tab."""

import dataclasses
import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import gradio

from ..errors import CBQGError
from ..jobs.decisions import ACCEPTED, REJECTED, UNDECIDED, Review
from ..jobs.outputs import FORMATS
from ..jobs.records import Question
from .markup import panel, render
from .trying import surroundings

_PAGE = 20
_ONE_TAB_AT_A_TIME = threading.Lock()
_ORDERS = {"as in the file": 0, "highest score first": -1, "lowest score first": 1}
_PICK_A_CARD = """element.addEventListener("click", (event) => {
    const place = event.target.closest("[data-place]")?.dataset.place;
    if (place && !String(getSelection())) trigger("click", { place: Number(place) });
})"""


# The cards, the wording to edit, and the id of the question that it belongs to.
_Shown = tuple[str, str, str]


@dataclasses.dataclass
class _View:
    """What one browser tab shows. A decision does not change it, so that the list holds still."""

    questions: list[Question] = dataclasses.field(default_factory=list)
    place: int = 0


def build(page: gradio.Blocks, review: Review) -> None:
    view = gradio.State(_View())
    with gradio.Row():
        order = gradio.Dropdown(list(_ORDERS), label="Order", filterable=False)
        shown = gradio.Dropdown(["all", UNDECIDED, ACCEPTED, REJECTED], label="Show", filterable=False)
        lowest, highest = (
            gradio.Number(end, label=f"Score {word}", step=0.05) for end, word in [(0, "from"), (1, "to")]
        )
    wording = gradio.Textbox(label="Edit (E); Enter accepts it", max_lines=1, elem_id="wording")
    worded = gradio.Textbox(visible=False)
    actions = {
        "Accept (A)": ("accept", functools.partial(_decide, review, ACCEPTED)),
        "Reject (R)": ("reject", functools.partial(_decide, review, REJECTED)),
        "Undo (U)": ("undo", functools.partial(_decide, review, UNDECIDED)),
        "Up (K)": ("previous", functools.partial(_move, review, -1)),
        "Down (J)": ("next", functools.partial(_move, review, 1)),
        "Page back (P)": ("previous-page", functools.partial(_move, review, -_PAGE)),
        "Page on (N)": ("next-page", functools.partial(_move, review, _PAGE)),
    }
    with gradio.Row():
        buttons = [gradio.Button(label, size="sm", min_width=90, elem_id=name) for label, (name, _) in actions.items()]
    cards = panel(elem_id="questions", js_on_load=_PICK_A_CARD)
    on = functools.partial(_on_in_turn, outputs=[cards, wording, worded])

    def pick(view: _View, event: gradio.EventData) -> _Shown:
        return _move(review, event.place - view.place, view)

    for button, (name, action) in zip(buttons, actions.values(), strict=True):
        on(button.click, action, [view, wording, worded] if name == "accept" else [view])
    on(wording.submit, functools.partial(_decide, review, ACCEPTED), [view, wording, worded])
    on(cards.click, pick, [view])
    filters: list[Any] = [order, shown, lowest, highest]
    on([page.load, *(one.change for one in filters)], functools.partial(_select, review), [view, *filters])

    with gradio.Row(equal_height=True):
        format = gradio.Dropdown(list(FORMATS), label="Format", filterable=False)
        with_undecided = gradio.Checkbox(label="Keep the undecided too")
        export = gradio.Button("Export what was kept", variant="primary")
    on(export.click, functools.partial(_export, review), [format, with_undecided], outputs=[panel(elem_id="exported")])


def _on_in_turn(triggers: Any, action: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> None:
    """Every action counts, in the order in which it was made: the browser sends it once the last is answered."""

    @functools.wraps(action)
    def alone(*values: Any) -> Any:
        with _ONE_TAB_AT_A_TIME:
            return action(*values)

    event = gradio.on(
        triggers, alone, inputs, outputs, js="takeTurn", queue=False, trigger_mode="multiple", show_progress="hidden"
    )
    event.success(js="endTurn")
    event.failure(js="endTurn")


def _select(review: Review, view: _View, order: str, shown: str, lowest: Any, highest: Any) -> _Shown:
    low, high = lowest or 0, 1 if highest is None else highest
    chosen = (one for one in review.questions if low <= one.score <= high and shown in ("all", review.decision(one)))
    view.questions = sorted(chosen, key=lambda one: _ORDERS[order] * one.score)
    view.place = next((place for place, one in enumerate(view.questions) if review.decision(one) == UNDECIDED), 0)
    return _move(review, 0, view)


def _decide(review: Review, decision: str, view: _View, wording: str = "", worded: str = "") -> _Shown:
    try:
        for question in view.questions[view.place : view.place + 1]:
            # After quick key presses, the field may still hold an earlier question.
            edited = wording if worded == question.id else None
            review.decide(question, decision, question.question if decision == UNDECIDED else edited)
    except CBQGError as error:
        return _move(review, 0, view, f"Not saved. {error}")
    return _move(review, decision != UNDECIDED, view)


def _move(review: Review, step: int, view: _View, problem: str | None = None) -> _Shown:
    """The page with the new place on it, and the wording of the question there."""
    if not view.questions:
        return render("notice", "No question matches."), "", ""
    view.place = max(0, min(len(view.questions) - 1, view.place + step))
    first, counts = view.place // _PAGE * _PAGE, review.counts()
    status = (
        f"{review.path.name}: question {view.place + 1:,} of {len(view.questions):,}, "
        f"page {first // _PAGE + 1:,} of {math.ceil(len(view.questions) / _PAGE):,}. "
        + ", ".join(f"{counts[name]:,} {name}" for name in (ACCEPTED, REJECTED, UNDECIDED))
    )
    rows = [
        (one, review.wording(one), surroundings(one), review.decision(one), place, place == view.place)
        for place, one in enumerate(view.questions[first : first + _PAGE], first)
    ]
    current = view.questions[view.place]
    return render("cards", problem or f"{status}.", rows), review.wording(current), current.id


def _export(review: Review, format: str, with_undecided: bool) -> str:
    try:
        output, count = review.export(format, with_undecided)
    except CBQGError as error:
        return render("notice", error)
    return render("notice", f"Wrote {count:,} questions to {output}.")
