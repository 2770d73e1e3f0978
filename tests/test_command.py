import inspect
import json
import sys

import pytest
import tiny
from conftest import LONG_QUESTION, MEMORISED

import hf_cbqg
from cbqg_cli import main


@pytest.fixture
def cbqg(monkeypatch, capsys):
    """Runs the command here, and returns its exit status or message and what it printed."""

    def run(*arguments, terminal=False):
        monkeypatch.setattr(sys, "argv", ["cbqg", *map(str, arguments)])
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        with pytest.raises(SystemExit) as stop:
            main.run()
        return stop.value.code, capsys.readouterr().out

    return run


def test_help_imports_nothing_heavy(python):
    printed = python("-X", "importtime", "-m", "cbqg_cli", "train", "--help")
    assert "--reconstruction / --no-reconstruction" in printed.stdout
    assert "typer" in printed.stderr
    assert "torch" not in printed.stderr


@pytest.mark.parametrize(
    "name",
    [
        "train",
        "generate",
        "evaluate",
        "answer",
        "push",
        "export",
        "show",
        "stats",
        "build_wikicqa",
        "domain",
        "setup",
        "review",
        "study",
        "ratings",
    ],
)
def test_a_command_has_the_options_and_defaults_of_its_function(name):
    command, function = (
        {option: value.default for option, value in inspect.signature(getattr(module, name)).parameters.items()}
        for module in (main, hf_cbqg)
    )
    command.pop("as_json", None)
    assert command == function


def test_generate_from_standard_input(memoriser, python):
    printed = python("-m", "cbqg_cli", "generate", "-", "--model", memoriser, "-n", 2, input=MEMORISED[0]["answer"])
    records = [json.loads(line) for line in printed.stdout.splitlines()]
    assert [(record["source"], record["method"]) for record in records] == [("-", "neural")] * 2
    assert records[0]["question"] == LONG_QUESTION
    assert printed.stderr == "Wrote 2 questions for 1 passages.\n"


def test_a_terminal_gets_readable_text_that_cannot_drive_it(cbqg, tmp_path, memoriser):
    (tmp_path / "a.txt").write_text("Red \x1b[31m text is here.")
    status, printed = cbqg("generate", tmp_path / "a.txt", "--model", memoriser, terminal=True)
    assert not status
    assert "a.txt: Red \ufffd[31m text is here." in printed
    assert cbqg("generate", tmp_path / "a.txt", "--model", memoriser, "--min-score", 1) == (0, "")


def test_train_then_evaluate(cbqg, tmp_path, base):
    options = (
        "--output",
        tmp_path / "m",
        "--base",
        base,
        "--max-steps",
        1,
        "--contrastive",
        "none",
        "--no-reconstruction",
    )
    _, printed = cbqg("train", tiny.FAQ, *options, terminal=True)
    assert "ROUGE-L" in printed and "reference:" in printed
    record = json.loads(cbqg("train", tiny.FAQ, *options)[1])
    assert {"loss_cl", "loss_ar"}.isdisjoint(record["validation"][0])
    report = json.loads(cbqg("evaluate", tiny.FAQ, "--model", tmp_path / "m", "--json", terminal=True)[1])
    assert report["rouge1"] == record["test"]["rouge1"]
    assert "difference" in cbqg("evaluate", tiny.FAQ, "--model", tmp_path / "m", "--against", base, terminal=True)[1]


def test_the_data_commands(cbqg, tmp_path):
    assert [json.loads(line) for line in cbqg("data", "show", tiny.FAQ)[1].splitlines()] == tiny.PAIRS
    assert "pairs               40\n" in cbqg("data", "stats", tiny.FAQ, terminal=True)[1]
    report = json.loads(cbqg("data", "build-wikicqa", tiny.FAQ, "--output", tmp_path / "set")[1])
    assert report["splits"] == {"train": 32, "validation": 4, "test": 4}


def test_bad_input_is_one_line(cbqg, tmp_path, memoriser):
    missing = tmp_path / "missing.txt"
    assert cbqg("generate", missing, "--model", memoriser) == (
        f"cbqg: Cannot read {missing}: No such file or directory.",
        "",
    )
    assert cbqg("generate", missing, "--model", memoriser, "--num-question", 2)[0] == 2
