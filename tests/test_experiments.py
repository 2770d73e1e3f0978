"""The paper's experiments, at tiny size."""

import json
import shutil

import numpy as np
import tiny


def test_the_ablation_keeps_its_results_and_does_not_repeat_a_run(tmp_path, base, python):
    command = tiny.ROOT / "examples" / "ablation.py", tiny.FAQ, "--results", tmp_path / "r", "--work", tmp_path / "w"
    command += "--base", base, "--epochs", 1, "--seeds", 2, "--other-seeds", 1, "--best"
    table = python(*command).stdout
    rows = [line.split(" | ")[:2] for line in table.splitlines()[2:]]
    assert [seeds for _, seeds in rows] == list("22222222111")
    shutil.rmtree(tmp_path / "w")
    assert python(*command, "--plot", tmp_path / "gains.svg").stdout == table
    assert "question+reconstruction, best" in (tmp_path / "gains.svg").read_text()
    assert not (tmp_path / "w").exists()
    assert "other settings" in python(*command, "--epochs", 2, check=False).stderr


def test_the_synthetic_data_experiment_scores_four_systems(tmp_path, base, memoriser, python):
    command = tiny.ROOT / "examples" / "synthetic.py", tiny.FAQ, "--results", tmp_path / "r", "--work", tmp_path / "w"
    command += "--base", base, "--model", memoriser, "--text", "unused", "--epochs", 1, "--seeds", 1
    assert "needs a --max-pairs" in python(*command, check=False).stderr
    unseen = shutil.copy(tiny.FAQ, tmp_path / "other.csv")
    table = python(*command, "--max-pairs", 10, "--unseen", unseen, "--test-pairs", 30).stdout
    assert all(table.count(f"| {system} | 1 |") == 2 for system in ("BART", "synthetic", "real", "synthetic+real"))
    assert len(json.loads((tmp_path / "r" / "other-real-1.json").read_text())["by_pair"][0]) == 30


def test_each_improvement_trains_another_model_than_the_plain_one(tmp_path, base, memoriser, python):
    command = (
        tiny.ROOT / "examples" / "improvements.py",
        tiny.FAQ,
        "--results",
        tmp_path / "r",
        "--work",
        tmp_path / "w",
    )
    table = python(
        *command, "--base", memoriser, "--epochs", 2, "--seeds", 1, "--max-pairs", 20, "--reconstructor", base
    ).stdout
    weights = {path.read_bytes() for path in tmp_path.glob("w/*/model.safetensors")}
    assert len(weights) == len(table.splitlines()[2:]) == len(list(tmp_path.glob("r/*.json"))) > 1


def test_a_gain_compares_only_the_seeds_that_both_systems_have(monkeypatch):
    monkeypatch.syspath_prepend(tiny.ROOT / "examples")
    import experiments

    runs = [np.full((4, len(experiments.MEASURES)), score) for score in (10.0, 20.0, 23.0)]
    gains = experiments.print_table({"plain": runs[:2], "other": [None, runs[2]]}, "plain")
    assert gains == {"other": (3, 3, 3)}
