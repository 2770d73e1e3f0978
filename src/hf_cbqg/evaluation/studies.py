"""The paper's human evaluation: a blind sample of two models' questions, and what raters make of it."""

import json
import random
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from .. import packaged
from ..data.pairs import load_split
from ..entries import FORMAT_VERSION, add_entry, read_entries
from ..errors import CBQGError, first_line, require_count
from ..folders import FileName, new_folder
from ..generation.pipeline import load_generator
from ..loading import ModelName

CRITERIA = ("fluency", "relevance", "correctness")
SYSTEMS = ("model", "against")
SCALE = (1, 2, 3, 4, 5)
_ITEMS, _RATINGS = "study.json", "ratings.jsonl"

# By system, then by criterion.
Scores = dict[str, dict[str, int]]


def study(
    data: Any,
    output: FileName,
    *,
    against: ModelName,
    model: ModelName | None = None,
    items: int = 100,
    split: str = "test",
    decoding: str = "beam",
    seed: int = 0,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Path:
    """Write a sample of a split of `data`, with both models' questions, to the new folder `output` for raters."""
    require_count("items", items)
    with new_folder(output) as folder:
        pairs = load_split(data, split, question_column=question_column, answer_column=answer_column, encoding=encoding)
        chance = random.Random(seed)
        sample = chance.sample(pairs, min(items, len(pairs)))
        answers = [pair["answer"] for pair in sample]
        written = [load_generator(name).writer.best(answers, decoding) for name in (model, against)]
        # Each system comes first in half of the items.
        orders = [SYSTEMS[:: 1 if number % 2 else -1] for number in range(len(sample))]
        chance.shuffle(orders)
        rows = [
            {"answer": pair["answer"], "reference": pair["question"], "order": order}
            | dict(zip(SYSTEMS, questions, strict=True))
            for pair, order, *questions in zip(sample, orders, *written, strict=True)
        ]
        names = {"model": Path(model or packaged.NAME).name, "against": Path(against).name}
        content = {"format_version": FORMAT_VERSION, "systems": names, "items": rows}
        (folder / _ITEMS).write_text(json.dumps(content, indent=1), encoding="utf-8")
    return Path(output)


class Study:
    def __init__(self, folder: FileName) -> None:
        self._ratings = Path(folder, _RATINGS)
        try:
            content = json.loads(Path(folder, _ITEMS).read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise ValueError("a later release made it; upgrade hf_cbqg")
            self.systems, self.items = content["systems"], content["items"]
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise CBQGError(f"{folder} is not a folder that `cbqg study` made: {first_line(error)}.") from error

    def rate(self, rater: str, item: int, scores: Scores) -> None:
        if not rater.strip():
            raise CBQGError("Give your name first.")
        if any(scores[system].get(criterion) not in SCALE for system in SYSTEMS for criterion in CRITERIA):
            raise CBQGError("Give all six scores.")
        add_entry(self._ratings, {"rater": rater_key(rater), "item": item, "scores": scores})

    def scores(self) -> dict[tuple[str, int], Scores]:
        """The latest of each rater for each item."""
        entries = read_entries(self._ratings, "rater", "item", "scores")
        return {(entry["rater"], entry["item"]): entry["scores"] for entry in entries}


def rater_key(name: str) -> str:
    return " ".join(name.casefold().split())


def ratings(folder: FileName) -> dict[str, Any]:
    """What the raters of a study found.

    Returns:
        The names of the `systems`, and the numbers of `raters` and rated `items`. For each criterion: each system's
        mean from 1 to 5; the percentage of items on which it was rated higher, or the two `tied`; and the raters'
        `agreement` as Krippendorff's interval alpha, if any two rated the same item.
    """
    rated = Study(folder)
    scores = rated.scores()
    if not scores:
        raise CBQGError(f"No one has rated yet; run: cbqg review {folder}")
    by_item = defaultdict(list)
    for (_, item), given in scores.items():
        by_item[item].append(given)
    report = {"systems": rated.systems, "raters": len({rater for rater, _ in scores}), "items": len(by_item)}
    for criterion in CRITERIA:
        means = [
            [statistics.mean(one[name][criterion] for one in given) for name in SYSTEMS] for given in by_item.values()
        ]
        winners = ["tied" if ours == theirs else f"{SYSTEMS[ours < theirs]}_higher" for ours, theirs in means]
        report[criterion] = {
            **{name: round(statistics.fmean(row[place] for row in means), 2) for place, name in enumerate(SYSTEMS)},
            **{
                name: round(100 * winners.count(name) / len(winners), 1)
                for name in ("model_higher", "against_higher", "tied")
            },
            "agreement": _agreement(scores, criterion) if len(scores) > len(by_item) else None,
        }
    return report


def _agreement(scores: dict[tuple[str, int], Scores], criterion: str) -> float:
    from nltk.metrics import AnnotationTask, interval_distance

    labels = [
        (rater, (item, name), given[name][criterion]) for (rater, item), given in scores.items() for name in SYSTEMS
    ]
    return round(float(AnnotationTask(labels, interval_distance).alpha()), 3)
