"""Time and peak memory of each command and public function, on an input of the usual size and one ten times as large.

Each run is a new process, so its time includes importing and loading the model.
"""

import argparse
import csv
import gzip
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import hub_server

# By name: the usual size, its unit, and the arguments of `cbqg`, or Python code. Words in braces are inputs.
CASES = {
    "data show, CSV": (20_000, "pairs", "data show {csv}"),
    "data show, workbook": (20_000, "pairs", "data show {workbook}"),
    "data stats": (20_000, "pairs", "data stats {csv} --plot out.png"),
    "load_pairs": (20_000, "pairs", "hf_cbqg.load_pairs('{csv}')"),
    "extract_text, HTML": (2_000, "paragraphs", "hf_cbqg.extract_text('{page}')"),
    "generate": (100, "passages", "generate {csv} --output out.jsonl"),
    "generate, tiny model": (1_000, "passages", "generate {csv} --model {tiny} --output out.parquet"),
    "generate, syntactic": (500, "paragraphs", "generate {corpus} --method syntactic --output out.jsonl"),
    "evaluate": (100, "pairs", "evaluate {csv} --split all"),
    "evaluate, tiny model": (1_000, "pairs", "evaluate {csv} --split all --model {tiny}"),
    "Rouge": (2_000, "pairs", "hf_cbqg.Rouge().compute(**json.load(open('{texts}')), with_intervals=True)"),
    "answer": (5, "questions", "answer {questions} --model {answerer}"),
    "train": (40, "pairs", "train {csv} --epochs 1 --output out"),
    "train, tiny model": (500, "pairs", "train {csv} --epochs 1 --base {tiny} --output out"),
    "domain": (3_000, "paragraphs", "domain {corpus} --output out"),
    "study": (100, "items", "study {csv} --split all --items {size} --against {tiny} --output out"),
    "ratings": (100, "items, 5 raters", "ratings {study}"),
    "review, opening": (10_000, "questions", "hf_cbqg.ui.page.serve('{results}', None, None, None, False)"),
    "push, data set": (20_000, "pairs", "push {folder} someone/pairs"),
    "push, model": (1, "bart-base", "push {answerer} someone/model"),
    "export, bart": (1, "bart-base", "export default --to bart --output out"),
    "export, ctranslate2": (1, "bart-base", "export default --to ctranslate2 --output out"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="The folder that holds longform_qa and security_corpus.txt.gz.")
parser.add_argument("--answerer", type=Path, required=True, help="A bart-base trained with --direction answer.")
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
parser.add_argument("--prepare", nargs=2, help=argparse.SUPPRESS)
options = parser.parse_args()


class Inputs:
    """Each method makes an input of `size` in `folder`, and returns its name."""

    def __init__(self, folder, size):
        self._folder, self._size = folder, size

    def __getitem__(self, name):
        return getattr(self, name)()

    def _pairs(self):
        with gzip.open(options.data / "longform_qa" / "train.jsonl.gz") as file:
            real = list(map(json.loads, file))
        for number, pair in zip(range(self._size), itertools.cycle(real), strict=False):
            copy = f" ({number // len(real)})" if number >= len(real) else ""
            yield pair["question"] + copy, pair["answer"] + copy

    def _written(self, name, text):
        (self._folder / name).write_text(text)
        return self._folder / name

    def size(self):
        return self._size

    def csv(self):
        with (path := self._folder / "train.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("question", "answer"), *self._pairs()])
        return path

    def folder(self):
        return self.csv().parent

    def workbook(self):
        import openpyxl
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [("question", "answer"), *self._pairs()]:
            sheet.append([ILLEGAL_CHARACTERS_RE.sub("", cell) for cell in row])
        book.save(path := self._folder / "pairs.xlsx")
        return path

    def page(self):
        import html

        return self._written("page.html", "".join(f"<p>{html.escape(answer)}</p>" for _, answer in self._pairs()))

    def corpus(self):
        with gzip.open(options.data / "security_corpus.txt.gz", "rt") as file:
            lines = file.readlines()
        return self._written("corpus.txt", "\n".join(lines[:: len(lines) // self._size][: self._size]))

    def texts(self):
        questions, answers = zip(*self._pairs(), strict=True)
        return self._written("texts.json", json.dumps({"predictions": answers, "references": questions}))

    def questions(self):
        return shlex.join(question for question, _ in self._pairs())

    def answerer(self):
        return options.answerer.absolute()

    def tiny(self):
        """A model that costs almost nothing, so that the time of all the rest shows."""
        import tiny

        trainer = tiny.trainer(self._folder / "tiny", max_steps=150, learning_rate=5e-3, reconstruction_weight=0)
        trainer.train()
        trainer.save_model()
        return self._folder / "tiny"

    def study(self):
        import random

        from hf_cbqg.evaluation import studies

        self._written("study.json", json.dumps({"format_version": 1, "systems": {}, "items": []}))
        study, chance = studies.Study(self._folder), random.Random(0)
        for rater, item in itertools.product("abcde", range(self._size)):
            made_up = {one: {name: chance.randint(1, 5) for name in studies.CRITERIA} for one in studies.SYSTEMS}
            study.rate(rater, item, made_up)
        return self._folder

    def results(self):
        from hf_cbqg import Question

        records = (
            Question(str(number), str(number), *pair, "file", 0, len(pair[1]), None, None, "neural", None, 0.9)
            for number, pair in enumerate(self._pairs())
        )
        return self._written("results.jsonl", "\n".join(json.dumps(vars(one)) for one in records))


def measure(name, size):
    """The inputs are made in another process, since a child's peak memory counts that of its parent."""
    with tempfile.TemporaryDirectory() as folder, hub_server.Hub() as hub:
        prepare = [sys.executable, *sys.argv, "--cases", name, "--prepare", folder, str(size)]
        subprocess.run(prepare, capture_output=True, check=True)
        line = Path(folder, "line").read_text()
        arguments = ["-m", "cbqg_cli", *shlex.split(line)]
        if line.startswith("hf_cbqg"):
            arguments = ["-c", f"import json, hf_cbqg.ui.page; {line}"]
        settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": hub_server.TOKEN, "HF_HUB_DISABLE_XET": "1"}
        environment = os.environ | (settings if name.startswith("push") else {})
        with Path(folder, "log").open("w") as log:
            start = time.perf_counter()
            child = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
        hub.shutdown()
        if status:
            sys.exit(f"{name} failed:\n{Path(folder, 'log').read_text()[-2000:]}")
    return f"{seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB"


if options.prepare:
    folder, size = Path(options.prepare[0]), int(options.prepare[1])
    (folder / "line").write_text(CASES[options.cases[0]][2].format_map(Inputs(folder, size)))
else:
    print("| | usual size | that | ten times |\n|---|---|---|---|")
    for name in options.cases:
        size, unit, _ = CASES[name]
        larger = measure(name, 10 * size) if size > 1 else ""
        print(f"| {name} | {size:,} {unit} | {measure(name, size)} | {larger} |", flush=True)
