"""The pairs that the packaged model learns from: `longform_qa` repaired and varied, then model-written ones."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

import spacy
from datasets import Dataset, DatasetDict, load_dataset
from repair import Capitaliser, repair
from spacy.tokens import Doc, Span

from hf_cbqg.data.text import sentence_spans, under_headings

_PLAIN_HEADINGS = ("Overview", "Introduction", "Usage", "Notes", "Details", "Background", "Tips", "Description")
_EMPTY_NOUNS = {"way", "difference", "thing", "people", "kind", "type", "reason", "meaning", "name", "example", "word"}
# The least share of a question's words that a text must hold. Pairs under it teach the model to invent.
_GROUNDED, _GROUNDED_IN_A_SENTENCE = 0.3, 0.7
# The share of pairs put under a heading, if their question names something that their answer does not, and otherwise.
_HEADED_IF_NEEDED, _HEADED = 0.55, 0.25
_MOST_SENTENCES = 2500
_WRITTEN_HELD_OUT, _REHEARSED = 100, 3000


def make_pairs(folder: Path, seed: int = 0) -> DatasetDict:
    """Validation pairs are only repaired, and test pairs are left as they are."""
    splits = {
        name: load_dataset("json", data_files=str(folder / f"{name}.jsonl.gz"), split="train").to_list()
        for name in ("train", "validation", "test")
    }
    usable = {name: [row for row in splits[name] if allows_commercial_use(row)] for name in ("train", "validation")}
    capitalise = Capitaliser(row["answer"] for row in usable["train"])
    for name, rows in usable.items():
        splits[name] = [
            {"question": capitalise(question, row["answer"]), "answer": row["answer"]}
            for row in rows
            if (question := repair(row["question"]))
        ]
    chance = random.Random(seed)
    splits["train"] = list(_varied(splits["train"], chance))
    chance.shuffle(splits["train"])
    return DatasetDict(
        {name: Dataset.from_list(rows).select_columns(["question", "answer"]) for name, rows in splits.items()}
    )


def documentation_pairs(general: DatasetDict, seed: int = 0) -> DatasetDict:
    """The model-written pairs, twice, among enough of the `general` ones that those are not forgotten."""
    chance = random.Random(seed)
    rows = map(json.loads, Path(__file__).with_name("documentation_pairs.jsonl").read_text("utf-8").splitlines())
    written = [
        {
            "question": row["question"],
            "answer": under_headings(row["answer"], [*filter(None, (row["title"], row["section"]))]),
        }
        for row in rows
    ]
    chance.shuffle(written)
    # Made-up headings taught the model to copy them too readily.
    unheaded = [pair for pair in general["train"].to_list() if ": " not in pair["answer"][:120]]
    train = 2 * written[_WRITTEN_HELD_OUT:] + chance.sample(unheaded, _REHEARSED)
    return DatasetDict(train=Dataset.from_list(train), validation=Dataset.from_list(written[:_WRITTEN_HELD_OUT]))


def allows_commercial_use(row: dict[str, str]) -> bool:
    return not row["id"].startswith("lfrqa-fiqa-") and "-search-" not in row["id"]


def _varied(pairs: list[dict[str, str]], chance: random.Random) -> Iterator[dict[str, str]]:
    parser = spacy.load("en_core_web_md", exclude=["ner"])
    sentences = []
    for pair, question in zip(pairs, parser.pipe(pair["question"] for pair in pairs), strict=True):
        answer = pair["answer"]
        spans = sentence_spans(answer)
        best = max((answer[start:end] for start, end in spans), key=lambda text: _coverage(question, text))
        if len(spans) > 1 and len(best.split()) >= 8 and _coverage(question, best) >= _GROUNDED_IN_A_SENTENCE:
            sentences.append((question, best))
        text = _maybe_headed(question, answer, chance)
        if _coverage(question, text) >= _GROUNDED:
            yield {"question": question.text, "answer": text}
    for question, sentence in chance.sample(sentences, min(len(sentences), _MOST_SENTENCES)):
        yield {"question": question.text, "answer": _maybe_headed(question, sentence, chance)}


def _coverage(words: Doc | Span, text: str) -> float:
    """The share of the content words whose first letters are in `text`."""
    stems = [word.lower_[:5] for word in words if word.text[0].isalnum() and not word.is_stop]
    return sum(stem in text.lower() for stem in stems) / len(stems) if stems else 0.0


def _maybe_headed(question: Doc, text: str, chance: random.Random) -> str:
    """At times, the text under headings made from the question's topics, with "it" for the first of them."""
    topics = [topic for chunk in question.noun_chunks if (topic := _topic(chunk))]
    missing = [topic for topic in topics if _coverage(topic, text) < 1]
    if not topics or chance.random() >= (_HEADED_IF_NEEDED if missing else _HEADED):
        return text
    topic = chance.choice(missing or topics)
    # Real headings often add nothing to the question, so the model must learn to pass over some.
    others = [other.text for other in topics if other != topic]
    bystanders = re.findall(r"\b[A-Za-z]{7,}\b", text)
    second = chance.choice([others, others, bystanders, _PLAIN_HEADINGS, []])
    headings = [topic.text, *chance.sample(second, min(1, len(second)))]
    if chance.random() < 0.3:
        headings.reverse()
    if not missing:
        pronoun = "They" if topic.root.tag_.endswith("S") else "It"
        subject = rf"(^|(?<=\. ))(?:(?:the|an?) )?{re.escape(topic.text)}(?= (?:is|are|was|were|can|has|have|\w+s)\b)"
        text = re.sub(subject, pronoun, text, flags=re.I)
    style = str.title if chance.random() < 0.15 else lambda heading: heading[0].upper() + heading[1:]
    return under_headings(text, [style(heading) if heading.islower() else heading for heading in headings])


def _topic(chunk: Span) -> Span | None:
    if chunk.root.pos_ not in ("NOUN", "PROPN") or chunk.root.lemma_ in _EMPTY_NOUNS or chunk[0].tag_.startswith("W"):
        return None
    return next((chunk[place:] for place, word in enumerate(chunk) if word.is_alpha and not word.is_stop), None)
