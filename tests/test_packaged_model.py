"""The model that comes with the package. These tests download facebook/bart-base."""

import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from safetensors.torch import load_file

import hf_cbqg
from hf_cbqg import packaged
from hf_cbqg.loading import load_model
from hf_cbqg.training.stage import LORA_TARGETS

COVID = "COVID-19 spreads mainly through droplets that an infected person breathes out."


@pytest.fixture(scope="module")
def generator():
    return hf_cbqg.load_generator()


def test_it_is_small_and_merges_as_peft_would(generator):
    assert sum(path.stat().st_size for path in packaged.WEIGHTS.parent.iterdir()) < 10**7
    model = get_peft_model(
        load_model(packaged.BASE, "cpu")[0], LoraConfig(r=16, lora_alpha=32, target_modules=LORA_TARGETS)
    )
    set_peft_model_state_dict(
        model, {f"base_model.model.{name}": value for name, value in load_file(packaged.WEIGHTS).items()}
    )
    torch.testing.assert_close(generator.model.state_dict(), model.merge_and_unload().state_dict(), check_device=False)


def test_it_writes_proper_questions_for_a_sentence(generator):
    assert generator(COVID)[0]["question"] == "How does COVID-19 spread?"
    questions = [one["question"] for one in generator("Marie Curie discovered radium in 1898.", num_questions=5)]
    assert len(questions) == 5
    assert all(question[0].isupper() and question.endswith("?") and "curie" not in question for question in questions)


def test_the_score_prefers_the_question_that_the_text_answers(generator):
    asked = ["How does COVID-19 spread?", "What is a virus?", "How do I bake sourdough bread?"]
    own, vague, unrelated = generator.score([COVID] * 3, asked)
    assert own > vague > unrelated
    assert own > hf_cbqg.generation.neural.NeuralMethod.min_score > unrelated


def test_a_heading_gives_a_pronoun_its_meaning(tmp_path, generator):
    (tmp_path / "a.md").write_text("# Router password\n\nIt can be reset in Settings.\n\nHello, Sam.\n\n???")
    (found,) = hf_cbqg.generate(tmp_path / "a.md", generator)
    assert "router password" in found.question.lower()


@pytest.mark.filterwarnings("error::UserWarning:peft")
def test_training_continues_from_it_and_inherits_its_licence(tmp_path):
    splits = {"train": tiny.PAIRS[:4], "validation": tiny.PAIRS[4:5], "test": tiny.PAIRS[5:7]}
    hf_cbqg.train(splits, tmp_path, base="default", max_steps=1, lora=True, reconstruction=False, data_license="mit")
    assert hf_cbqg.load_generator(tmp_path)(COVID)[0]["question"].endswith("spread?")
    assert '"base_model_name_or_path": null' in (tmp_path / "adapter" / "adapter_config.json").read_text()
    assert f"license: {packaged.LICENCE}" in (tmp_path / "README.md").read_text()
