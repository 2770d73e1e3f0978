"""Resuming a job, and spreading it over processes."""

import json
import os
import shutil
import socket

import pytest
import tiny

import hf_cbqg
from hf_cbqg import CBQGError
from hf_cbqg.generation.neural import NeuralMethod

OPTIONS = {"batch_size": 4, "min_score": 0}


@pytest.fixture
def records(tmp_path):
    path = tmp_path / "records.jsonl"
    rows = [
        {"id": number, "text": pair["answer"].partition(". ")[0][:60]} for number, pair in enumerate(tiny.PAIRS[:20])
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def stop(records, memoriser, monkeypatch):
    """Runs a job that fails at its thirteenth record. Returns the records that any job asks about from then on."""
    asked, ask = [], NeuralMethod.ask

    def failing(method, passages, count):
        if passages[0].source == "12":
            raise MemoryError
        return ask(method, passages, count)

    def counting(method, passages, count):
        asked.extend(passage.source for passage in passages)
        return ask(method, passages, count)

    def run(output, inputs=records, **options):
        monkeypatch.setattr(NeuralMethod, "ask", failing)
        with pytest.raises(MemoryError):
            list(hf_cbqg.generate(inputs, memoriser, output=output, **OPTIONS, **options))
        monkeypatch.setattr(NeuralMethod, "ask", counting)
        return asked

    return run


def content(path):
    return [file.read_bytes() for file in (sorted(path.rglob("*.*")) if path.is_dir() else [path])]


@pytest.mark.parametrize(("suffix", "format"), [(".jsonl", None), (".csv", None), (".parquet", None), ("", "beir")])
def test_a_stopped_job_ends_as_an_unbroken_one(tmp_path, records, memoriser, stop, suffix, format):
    whole, broken = tmp_path / f"whole{suffix}", tmp_path / f"broken{suffix}"
    expected = list(hf_cbqg.generate(records, memoriser, output=whole, format=format, **OPTIONS))
    asked = stop(broken, format=format)
    if suffix == ".jsonl":
        assert broken.read_text().splitlines() == [one.to_json() for one in expected if int(one.source) < 12]
    assert list(hf_cbqg.generate(records, memoriser, output=broken, format=format, **OPTIONS)) == expected
    assert asked == list(map(str, range(12, 20)))
    assert content(broken) == content(whole)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("kept", [0.4, 0.99])
def test_files_cut_short_lose_nothing(tmp_path, records, memoriser, stop, kept):
    output = tmp_path / "out.jsonl"
    stop(output)
    for path in output, tmp_path / ".out.jsonl.unfinished" / "batches.jsonl":
        os.truncate(path, int(path.stat().st_size * kept))
    found = list(hf_cbqg.generate(records, memoriser, output=output, **OPTIONS))
    assert found == list(hf_cbqg.generate(records, memoriser, **OPTIONS))
    assert output.read_text().splitlines() == [one.to_json() for one in found]


def test_another_job_is_refused_and_nothing_is_overwritten(tmp_path, records, memoriser, base, stop):
    output = tmp_path / "out.jsonl"
    stop(output)
    before = output.read_bytes()
    for model, options, cause in (base, {}, "model"), (memoriser, {"num_questions": 2}, "num_questions"):
        with pytest.raises(CBQGError, match=f"differs in its {cause}"):
            hf_cbqg.generate(records, model, output=output, **OPTIONS, **options)
    output.write_text("mine")
    with pytest.raises(CBQGError, match="was changed after its job stopped"):
        list(hf_cbqg.generate(records, memoriser, output=output, **OPTIONS))
    assert output.read_text() == "mine"
    output.write_bytes(before)
    records.write_text(records.read_text() + '{"text": "One more record is here."}')
    with pytest.raises(CBQGError, match="differs in its inputs"):
        hf_cbqg.generate(records, memoriser, output=output, **OPTIONS)
    assert output.read_bytes() == before


def test_a_stream_that_changed_is_refused(tmp_path, records, memoriser, stop):
    from datasets import Dataset

    rows = [json.loads(line) for line in records.read_text().splitlines()]
    stop(tmp_path / "out.jsonl", Dataset.from_list(rows))
    with pytest.raises(CBQGError, match="differs in its inputs"):
        list(hf_cbqg.generate(Dataset.from_list(rows[1:]), memoriser, output=tmp_path / "out.jsonl", **OPTIONS))


def test_two_jobs_cannot_share_an_output(tmp_path, records, memoriser):
    first, second = (hf_cbqg.generate(records, memoriser, output=tmp_path / "out.jsonl", **OPTIONS) for _ in "12")
    next(first)
    with pytest.raises(CBQGError, match="Another process"):
        next(second)


def test_a_full_disk_then_a_kill_then_two_processes(tmp_path, records, memoriser, python):
    shutil.copytree(memoriser, model := tmp_path / "moved")
    options = "--batch-size", 4, "--min-score", 0, "-n", 3, "--decoding", "best", "--seed", 7, "--precision", "float32"
    command = "generate", records, "--model", model, "--output", (output := tmp_path / "out.jsonl"), *options
    start = (
        "from cbqg_cli.main import run; import hf_cbqg, os, resource; hf_cbqg.data.language._classifier(); {}; run()"
    )
    full = python("-c", start.format("resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"), *command, check=False)
    assert full.stderr.endswith("File too large. The same command will resume the job.\n")
    kill = "hf_cbqg.generation.neural.NeuralMethod.ask = lambda *_, **__: os.kill(os.getpid(), 9)"
    assert python("-c", start.format(kill), *command, check=False).returncode == -9
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", port
    python(*launch, "-m", "cbqg_cli", *command, settings={"CUDA_VISIBLE_DEVICES": ""})
    options = {"num_questions": 3, "decoding": "best", "seed": 7, "precision": "float32", "device": "cpu"}
    expected = hf_cbqg.generate(records, memoriser, **OPTIONS, **options)
    assert output.read_text().splitlines() == [one.to_json() for one in expected]
