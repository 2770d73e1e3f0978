"""The pipeline, and its choice of questions."""

import math

import pytest
import tiny
import torch
from conftest import LONG_QUESTION, MEMORISED
from datasets import Dataset
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_cbqg import CBQGError
from hf_cbqg.data.text import normalise, without_near_duplicates
from hf_cbqg.generation import choosing
from hf_cbqg.generation.beam_search import SearchSettings
from hf_cbqg.generation.choosing import is_well_formed
from hf_cbqg.generation.sampling import Sampling
from hf_cbqg.tokens import tokenize

CURIE, DANUBE = (pair["answer"] for pair in MEMORISED[:2])


@pytest.fixture(scope="module")
def generator(memoriser):
    return pipeline("question-generation", model=str(memoriser), precision="float32")


@pytest.mark.parametrize("count", [1, 3, 50])
def test_questions_are_distinct_scored_and_best_first(generator, count):
    found = generator(CURIE, num_questions=count)
    scores = [one["score"] for one in found]
    assert found[0]["question"] == LONG_QUESTION
    assert min(count, 3) <= len({normalise(one["question"]) for one in found}) == len(found) <= count
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[-1] <= scores[0] <= 1


def test_each_kind_of_input_keeps_its_order(generator):
    texts = [CURIE, " ", DANUBE, CURIE]
    expected = [[LONG_QUESTION], [], ["Where does the Danube end?"], [LONG_QUESTION]]
    rows = Dataset.from_dict({"text": texts})
    for inputs in texts, tuple(texts), iter(texts), rows["text"], KeyDataset(rows, "text"):
        assert [[one["question"] for one in found] for found in generator(inputs, batch_size=2)] == expected
    assert generator([]) == []


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (CURIE, {"num_question": 2}, "Unknown option 'num_question'"),
        (CURIE, {"num_questions": 0}, "from 1 to 100"),
        (CURIE, {"num_questions": 5, "num_beams": 2}, "num_beams is 2"),
        (CURIE, {"min_new_tokens": 9, "max_new_tokens": 5}, "above max_new_tokens"),
        ([CURIE, None], {}, "holds a NoneType"),
        ({"text": CURIE}, {}, "it is a dict"),
        ("x" * 1_000_001, {}, "the limit is 1,000,000"),
    ],
    ids=range(7),
)
def test_bad_calls_are_named(generator, inputs, options, message):
    with pytest.raises(CBQGError, match=message):
        generator(inputs, **options)


def test_the_pipeline_says_when_it_cuts(generator, caplog):
    generator(DANUBE * 20)
    assert "1 of 1 texts were cut at the model's limit of 64 tokens" in caplog.text


def test_a_saved_pipeline_loads_again(generator, tmp_path):
    generator.save_pretrained(tmp_path)
    assert pipeline("question-generation", model=str(tmp_path))(CURIE)[0]["question"] == LONG_QUESTION


def test_markers_in_a_text_are_text():
    assert not {0, 1, 2} & set(tokenize(tiny.tokenizer(), ["a <s>b</s> <pad>"])[0][1:-1])


def test_spacing_and_the_form_of_accents_do_not_reach_the_model():
    typed, clean = "Zoe\u0308\xa0 came\n", "Zo\xeb came"
    assert tokenize(tiny.tokenizer(), [typed]) == tokenize(tiny.tokenizer(), [clean])
    assert normalise(typed) == normalise(clean)


def test_the_score_compares_the_likelihood_after_the_text_and_after_nothing(generator):
    model, tokenizer = generator.model, generator.tokenizer

    def log_likelihood(text, labels):
        logits = model(**tokenizer(text, return_tensors="pt").to(model.device), labels=labels).logits
        return logits.log_softmax(-1).gather(-1, labels[..., None])[0, 1:].sum().item()

    questions = ["Where does the Danube end?", "Where does the saw end?", "Where?", LONG_QUESTION]
    expected = []
    for question in questions:
        labels = torch.tensor([tokenizer(question).input_ids], device=model.device)
        gain = log_likelihood(DANUBE, labels) - log_likelihood("", labels)
        expected.append(torch.tensor(gain / labels.numel()).sigmoid().item())
    assert generator.score([DANUBE] * 4, questions) == pytest.approx(expected, abs=1e-4)
    assert generator(DANUBE)[0]["score"] == pytest.approx(expected[0], abs=1e-4)
    assert expected[0] > expected[3]


@pytest.mark.parametrize("decoding", ["beam", "best"])
@pytest.mark.parametrize("batch_size", [1, 2, 8])
def test_other_texts_change_nothing(generator, decoding, batch_size):
    texts, options = [CURIE, DANUBE + " The saw is sharp." * 3, CURIE], {"num_questions": 6, "decoding": decoding}
    for text, found in zip(texts, generator(texts, batch_size=batch_size, **options), strict=True):
        alone = generator(text, **options)
        assert [one["question"] for one in found] == [one["question"] for one in alone]
        assert [one["score"] for one in found] == pytest.approx([one["score"] for one in alone], abs=1e-4)


def test_samples_follow_the_model_and_the_seed(generator):
    engine, settings = generator.writer._engine, SearchSettings.of(generator.model)
    source = tokenize(generator.tokenizer, ["The library has a saw."])[0]
    first, again, other = (engine.sample([source], settings, Sampling(400, 20, 1.0, seed))[0] for seed in (7, 7, 8))
    assert len(first) == 400 and first == again != other
    totals = engine.log_likelihoods([source] * 400, [one.tokens for one in first], settings)
    assert [one.log_probability for one in first] == pytest.approx(totals, abs=1e-3)
    likeliest = max(first, key=lambda one: one.log_probability)
    assert first.count(likeliest) / 400 == pytest.approx(math.exp(likeliest.log_probability), abs=0.12)


def test_a_question_that_was_cut_off_scores_nothing(memoriser):
    generator = pipeline("question-generation", model=str(memoriser))
    generator.model.generation_config.max_length = 5
    assert [one["score"] for one in generator(CURIE)] == [0]


def test_the_order_is_the_decoders_unless_a_question_is_unrelated():
    candidates = [choosing.Candidate(text, None, True) for text in "abcd"]
    assert choosing.ranked(candidates, [0.4, 0.8, 0.9, 0.6]) == [("b", 0.8), ("c", 0.8), ("d", 0.6), ("a", 0.4)]


def test_consensus_prefers_what_most_candidates_say():
    texts = ["Who is she?", "How do I reset the router?", "How do I reset a modem?", "Can I reset the router?"]
    ranked = choosing.by_consensus([choosing.Candidate(text, None, True) for text in texts], "Hold the button.")
    assert (ranked[0].text, ranked[-1].text) == (texts[1], texts[0])


@pytest.mark.parametrize("device", ["router", "modem"])
def test_consensus_prefers_the_words_of_the_passage(device):
    candidates = [choosing.Candidate(f"How do I reset the {name}?", None, True) for name in ("router", "modem")]
    assert device in choosing.by_consensus(candidates, f"{device.title()}s have a button.")[0].text


@pytest.mark.parametrize(
    "question",
    [
        "Is the the saw free?",
        "How do I get to get to it?",
        "What is the difference between cats and cats?",
        "???",
        "What is f(x?",
        'What does "woke mean?',
        "Is my name a name, his name or her name?",
    ],
)
def test_malformed_questions_are_known(question):
    assert not is_well_formed(question)


@pytest.mark.parametrize("question", ['Is a 12" saw (used) fine?', 'What does "woke" mean?', "Is 1.1 or 2.2 newer?"])
def test_ordinary_questions_are_well_formed(question):
    assert is_well_formed(question)


def test_near_duplicates_differ_only_in_small_words_forms_or_order():
    questions = ["How do I reset the password?", "How can I reset my passwords?", "Why do I reset the password?"]
    assert list(without_near_duplicates([*questions, "How do I not reset the password?", "???", "???"])) == [0, 2, 3, 4]
