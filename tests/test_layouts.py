"""Nested layouts, the native files of public sets, and statistics."""

import json

import pytest
import tiny
from datasets import Dataset
from test_data import PAIRS, json_lines

import hf_cbqg
from hf_cbqg import CBQGError
from hf_cbqg.data import public

QUESTIONS, ANSWERS = ([pair[side] for pair in PAIRS] for side in ("question", "answer"))
BOTH = list(zip(QUESTIONS, ANSWERS, strict=True))


def turns(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": [{"type": "text", "text": answer}]}]


DOCUMENTS = {
    "list": PAIRS,
    "wrapped": {"version": 2, "faq": PAIRS},
    "columns": {"Question": QUESTIONS, "Answer": ANSWERS},
    "squad": {
        "version": "v2.0",
        "data": [
            {
                "title": "T",
                "paragraphs": [
                    {
                        "context": "C.",
                        "qas": [{"question": q, "answers": [{"text": a}, {"text": "other"}]} for q, a in BOTH],
                    },
                    {"context": "D.", "qas": [{"question": "Unanswerable?", "answers": [], "is_impossible": True}]},
                ],
            }
        ],
    },
    "flat squad": [{"question": q, "context": "C.", "answers": {"text": [a], "answer_start": [0]}} for q, a in BOTH],
    "chat": [{"messages": [{"role": "system", "content": "Be kind."}, *(t for pair in BOTH for t in turns(*pair))]}],
    "sharegpt": [{"conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]} for q, a in BOTH],
    "kilt": [{"id": "1", "input": q, "output": [{"provenance": []}, {"answer": a}]} for q, a in BOTH],
    "with other lists": [pair | {"tags": [], "sources": [{"url": "x"}]} for pair in PAIRS],
}


@pytest.mark.parametrize("layout", DOCUMENTS)
def test_json_layouts_as_a_document_and_as_lines(tmp_path, layout):
    document = DOCUMENTS[layout]
    (tmp_path / "a.json").write_text(json.dumps(document, indent=1))
    (tmp_path / "b.jsonl").write_text(
        json_lines(document if isinstance(document, list) else [document]), encoding="utf-8"
    )
    assert hf_cbqg.show(tmp_path / "a.json") == hf_cbqg.show(tmp_path / "b.jsonl") == PAIRS


def test_squad_paragraphs_can_be_the_answers(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(DOCUMENTS["squad"]))
    assert [pair["answer"] for pair in hf_cbqg.show(tmp_path / "a.json", answer_column="context")] == ["C."] * 3 + [
        "D."
    ]


def test_shown_splits_read_back(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"train": PAIRS[:1], "dev": PAIRS[1:2], "test": PAIRS[2:]}))
    shown = hf_cbqg.show(tmp_path / "a.json")
    assert [pair["split"] for pair in shown] == ["train", "validation", "test"]
    (tmp_path / "b.jsonl").write_text(json_lines(shown), encoding="utf-8")
    assert hf_cbqg.load_pairs(tmp_path / "b.jsonl")["validation"].to_list() == PAIRS[1:2]


def test_parquet(tmp_path):
    Dataset.from_list(PAIRS).to_parquet(tmp_path / "a.parquet")
    assert hf_cbqg.show(tmp_path / "a.parquet") == PAIRS
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(CBQGError, match="not a whole Parquet file"):
        hf_cbqg.show(tmp_path / "cut.parquet")


def test_real_gooaq_rows_keep_only_the_snippets(real_data):
    for data in real_data / "native_gooaq", real_data / "native_gooaq" / "gooaq.jsonl":
        assert [pair["answer"][:20] for pair in hf_cbqg.show(data)] == ["The main differences", "Carbon dioxide compr"]


def test_gooaqs_split_file_chooses_the_least_similar_training_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(public, "GOOAQ_TRAINING_PAIRS", 2)
    rows = [
        {"id": n, **pair, "short_answer": None, "answer_type": "feat_snip"} for n, pair in enumerate(tiny.PAIRS[:7])
    ]
    rows[2]["answer_type"] = "collection"
    (tmp_path / "gooaq.jsonl").write_text(json_lines(rows))
    split = {"train": [[2, 0.1], [3, 0.2], [0, 0.3], [1, 0.4]], "dev": [4], "test": [5]}
    (tmp_path / "split.json").write_text(json.dumps(split))
    pairs = hf_cbqg.load_pairs(tmp_path)
    assert [[tiny.PAIRS.index(pair) for pair in part] for part in pairs.values()] == [[3, 0], [4], [5]]
    assert "non-commercial" in pairs["train"].info.license


def test_kilts_own_files_whose_test_split_has_no_answers(tmp_path, caplog):
    rows = [{"id": "1", "input": pair["question"], "output": [{"answer": pair["answer"]}]} for pair in tiny.PAIRS]
    (tmp_path / "eli5-train-kilt.jsonl").write_text(json_lines(rows[:30]))
    (tmp_path / "eli5-dev-kilt.jsonl").write_text(json_lines(rows[30:]))
    (tmp_path / "eli5-test_without_answers-kilt.jsonl").write_text(json_lines([{"id": "2", "input": "Why?"}]))
    caplog.set_level("INFO")
    assert hf_cbqg.load_pairs(tmp_path).num_rows == {"train": 27, "validation": 10, "test": 3}
    assert "has no test split" in caplog.text


def test_wikisums_own_file_gives_its_summaries_to_generate(tmp_path, memoriser):
    rows = [
        {"article": "A long text about tools.", "summary": pair["answer"], "fold": "train"} for pair in tiny.PAIRS[:2]
    ]
    (tmp_path / "WikiSumDataset.jsonl").write_text(json_lines(rows))
    questions = hf_cbqg.generate(tmp_path / "WikiSumDataset.jsonl", memoriser)
    assert [one.question for one in questions] == [pair["question"] for pair in tiny.PAIRS[:2]]


def test_statistics_and_their_plot(tmp_path):
    odd_name = tmp_path / "$\\bad{$.jsonl"
    odd_name.write_text(json_lines(PAIRS), encoding="utf-8")
    small, faq = hf_cbqg.stats([odd_name, tiny.FAQ], plot=tmp_path / "plot.png")
    assert small["question_words"] == {"mean": 2, "median": 2, "most": 2}
    assert small["first_word_percent"] == {"which": 66.7, "who": 33.3}
    assert faq["pairs"] == 40
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(CBQGError, match="needs a new file"):
        hf_cbqg.stats(tiny.FAQ, plot=tmp_path / "plot.png")
