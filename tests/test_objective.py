"""The fast step against stock transformers."""

import copy

import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model
from stock import StockObjective
from torch.nn import functional
from transformers import BartConfig, BartForConditionalGeneration

from hf_cbqg import hardware, products
from hf_cbqg.training import objective, packed_bart, packing
from hf_cbqg.training.packed_bart import PackedBart

pytestmark = pytest.mark.usefixtures("fixed_noise")


def plain_gumbel_softmax(logits, labels, temperature):
    soft = ((logits + tiny.fixed_noise(labels, logits.shape[-1])) / temperature).softmax(-1)
    return functional.one_hot(soft.argmax(-1), soft.shape[-1]) + (soft - soft.detach())


def step(trainer):
    """The loss, its terms and the gradient of one batch."""
    trainer.model.train().zero_grad()
    loss, terms = trainer.compute_loss(trainer.model, tiny.batch(trainer.args), return_outputs=True)
    loss.backward()
    return loss.detach(), terms, tiny.gradients(trainer.model)


def assert_matches_stock(trainer, tolerance=1e-4):
    stock = StockObjective(copy.deepcopy(trainer.model), trainer.reconstructor, trainer.args, plain_gumbel_softmax)
    expected = stock(**tiny.batch(trainer.args))
    expected["loss"].backward()
    loss, terms, gradient = step(trainer)
    assert torch.stack(list(terms.values())).tolist() == pytest.approx(expected["terms"].tolist(), rel=tolerance)
    assert float(loss) == pytest.approx(expected["loss"].item(), rel=tolerance)
    assert tiny.relative_error(gradient, tiny.gradients(stock)) < tolerance


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"contrastive_positive": "dropout"},
        {"contrastive_pooling": "mean"},
        {"label_smoothing_factor": 0.1},
        {"gumbel_temperature": 0.5, "contrastive_temperature": 0.1},
        {"generation_weight": 0.01, "contrastive_weight": 0.02, "reconstruction_weight": 3.0},
    ],
)
def test_loss_and_gradients_match_the_plain_calculation(tmp_path, settings):
    assert_matches_stock(tiny.trainer(tmp_path, **settings))


@pytest.mark.parametrize(
    "change",
    [
        (packing, "_WORTH_PACKING", 1.0),
        (objective, "_CPU_RECONSTRUCTED_TOKENS", 100),
        (packed_bart, "_CPU_KEPT_ROWS", 50),
    ],
    ids=["padded", "in parts", "recomputed"],
)
def test_the_layout_changes_nothing(tmp_path, monkeypatch, change):
    monkeypatch.setattr(*change)
    assert_matches_stock(tiny.trainer(tmp_path, reconstruction_weight=2.0))


@pytest.mark.parametrize("onednn", [False, True])
def test_both_float32_libraries_agree(tmp_path, monkeypatch, onednn):
    monkeypatch.setattr(products, "_prefers_onednn", lambda _: onednn and hardware.has_onednn())
    assert_matches_stock(tiny.trainer(tmp_path))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_branches_for_a_gpu_give_the_same_on_a_cpu(tmp_path, monkeypatch, smoothing):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    assert_matches_stock(tiny.trainer(tmp_path, reconstruction_weight=2.0, label_smoothing_factor=smoothing))


def test_lora_matches_the_plain_calculation(tmp_path):
    config = LoraConfig(target_modules=["q_proj", "v_proj", "fc1"], init_lora_weights=False)
    assert_matches_stock(tiny.trainer(tmp_path, get_peft_model(tiny.model(), config)))


def test_another_shape_of_bart(tmp_path):
    shape = {"encoder_layers": 3, "decoder_layers": 1, "decoder_attention_heads": 4, "scale_embedding": True}
    assert_matches_stock(tiny.trainer(tmp_path, tiny.model(activation_function="relu", **shape)))


def test_bfloat16_is_within_its_rounding(tmp_path, monkeypatch):
    monkeypatch.setattr(products, "_ROWS_WORTH_A_LAYOUT", 16)
    assert_matches_stock(
        tiny.trainer(tmp_path, tiny.model(init_std=0.05), bf16=True, reconstruction_weight=2.0), tolerance=0.05
    )


def test_without_the_extra_losses_it_is_stock_bart_and_does_no_extra_work(tmp_path, monkeypatch):
    for name in "contrastive_loss", "gumbel_noise":
        monkeypatch.setattr(objective, name, None)
    trainer = tiny.trainer(tmp_path, contrastive_weight=0, reconstruction_weight=0)
    bart = BartForConditionalGeneration(BartConfig(**trainer.model.config.to_diff_dict())).to(tiny.DEVICE)
    bart.load_state_dict(trainer.model.state_dict())
    batch = tiny.batch(trainer.args)
    answers = batch["input_ids"]
    expected = bart(answers.where(answers >= 0, 1), attention_mask=answers >= 0, labels=batch["labels"]).loss
    expected.backward()

    encoded = []
    trainer.model.model.encoder.layers[0].register_forward_pre_hook(
        lambda _, inputs: encoded.append(inputs[0].shape[1])
    )
    loss, terms, gradient = step(trainer)
    assert list(terms) == ["loss_qg"]
    assert encoded == [int((answers >= 0).sum()) if answers.is_cpu else answers.numel()]
    assert float(loss) == pytest.approx(expected.item(), rel=1e-5)
    assert tiny.relative_error(gradient, tiny.gradients(bart)) < 1e-4


def test_reconstruction_alone_reaches_the_generator_through_exact_embeddings(tmp_path, monkeypatch):
    trainer = tiny.trainer(tmp_path, generation_weight=0, contrastive_weight=0)
    seen, encode = [], PackedBart.encode

    def spy(self, embeddings, batches):
        if self.model is trainer.reconstructor:
            seen.append(embeddings.detach())
        return encode(self, embeddings, batches)

    monkeypatch.setattr(PackedBart, "encode", spy)
    step(trainer)
    every_embedding = trainer.reconstructor.get_input_embeddings()(torch.arange(tiny.VOCABULARY, device=tiny.DEVICE))
    assert (seen[0][:, None] == every_embedding).all(-1).any(-1).all()
    for side in trainer.model.model.encoder, trainer.model.model.decoder:
        assert side.layers[0].fc1.weight.grad.abs().sum() > 0


@pytest.mark.parametrize("bf16", [False, True])
def test_the_reconstructor_never_changes(tmp_path, bf16):
    trainer = tiny.trainer(tmp_path, max_steps=3, weight_decay=0.5, bf16=bf16)
    trainer.train()
    for name, weight in tiny.reconstructor().state_dict().items():
        assert torch.equal(trainer.reconstructor.state_dict()[name].cpu(), weight)
    assert all(weight.grad is None for weight in trainer.reconstructor.parameters())


def test_dropout_positives_differ_from_their_answers(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(objective, "contrastive_loss", lambda *values: seen.append(values) or values[0].sum())
    step(tiny.trainer(tmp_path, tiny.model(dropout=0.1), contrastive_positive="dropout"))
    assert not torch.allclose(*seen[0][:2], atol=1e-2)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_recomputes_with_the_same_dropout(tmp_path, reentrant):
    found = []
    for checkpointing in False, True:
        generator = tiny.model(dropout=0.2, attention_dropout=0.2, activation_dropout=0.2)
        if checkpointing:
            generator.activation_checkpointing_enable({"use_reentrant": reentrant})
        calls = []
        generator.model.decoder.layers[0].fc1.register_forward_pre_hook(lambda *_, calls=calls: calls.append(1))
        found.append(step(tiny.trainer(tmp_path, generator))[2])
        assert len(calls) == 1 + checkpointing
    assert tiny.relative_error(*found) < 1e-5
