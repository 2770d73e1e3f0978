import evaluate
import numpy as np
import pytest
from conftest import MEMORISED
from rouge_score.rouge_scorer import RougeScorer

import hf_cbqg
from hf_cbqg.evaluation.intervals import summary
from hf_cbqg.evaluation.rouge import ROUGE_NAMES, mean_rouge
from hf_cbqg.evaluation.specificity import is_distinct, retrieves_own


def test_rouge_by_hand():
    # Stemmed, they are "how do cat run" and "whi cat run".
    expected = {"rouge1": 400 / 7, "rouge2": 40, "rougeL": 400 / 7, "rougeLsum": 400 / 7}
    assert mean_rouge(["How do cats run?"], ["why cat running"]) == pytest.approx(expected)


def test_the_metric_agrees_with_rouge_score_and_splits_sentences_for_lsum():
    metric = hf_cbqg.Rouge(keep_in_memory=True)
    assert isinstance(metric, evaluate.Metric)
    found = metric.compute(predictions=["Dogs bark. Cats sleep."], references=["A cat sleeps. The dog barks."])
    expected = RougeScorer(ROUGE_NAMES, use_stemmer=True).score(
        "A cat sleeps.\nThe dog barks.", "Dogs bark.\nCats sleep."
    )
    assert found == pytest.approx({name: 100 * score.fmeasure for name, score in expected.items()})
    assert found["rougeLsum"] > found["rougeL"]


def test_the_interval_is_two_standard_errors_each_way():
    scores = np.random.default_rng(1).normal(40, 20, (1600, 4))
    mean = scores[:, 2].mean()
    assert summary(scores, ROUGE_NAMES)["intervals"]["rougeL"] == pytest.approx([mean - 0.98, mean + 0.98], abs=0.1)


def test_vague_and_repeated_questions_are_found_out():
    answers = ["Cats sleep all day.", "Dogs bark all day.", "Owls hunt mice.", "Owls hunt mice!", "Bees hum."]
    questions = ["When does a cat sleep?", "What goes on all day?", "What do owls hunt?", "what do OWLS hunt", ""]
    assert retrieves_own(questions, answers).tolist() == [100, 0, 100, 100, 0]
    assert is_distinct(questions).mean() == 80


def test_the_difference_is_paired(memoriser, base):
    report = hf_cbqg.evaluate(MEMORISED, memoriser, against=base, split="all")
    assert (report["pairs"], report["rougeL"]) == (8, 100)
    assert report["difference"]["rougeL"] == pytest.approx(100 - report["against"]["rougeL"])
    assert report["difference"]["intervals"]["rougeL"][0] > 50
    same = hf_cbqg.evaluate(
        [pair | {"question": "How do I?"} for pair in MEMORISED], memoriser, against=memoriser, split="all"
    )
    assert same["intervals"]["rougeL"][0] < same["intervals"]["rougeL"][1]
    assert same["difference"]["intervals"]["rougeL"] == [0, 0]
