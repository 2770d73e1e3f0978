"""The engine against `generate`."""

import copy
import math

import pytest
import tiny
import torch
from conftest import MEMORISED
from peft import LoraConfig, get_peft_model

from hf_cbqg import CBQGError, CBQGModel, hardware
from hf_cbqg.generation import int8_layers, shortlist
from hf_cbqg.generation.beam_search import SearchSettings
from hf_cbqg.generation.engine import Engine
from hf_cbqg.generation.layers import Layers
from hf_cbqg.generation.network import Network
from hf_cbqg.generation.writer import Writer
from hf_cbqg.tokens import padded, tokenize

needs_int8 = pytest.mark.skipif(not hardware.has_onednn(), reason="needs an x86 CPU")


def sources(count=24):
    return tokenize(tiny.tokenizer(), [pair["answer"] for pair in tiny.PAIRS[:count]])


def talker(**changes):
    """A random model whose texts end at many different lengths."""
    model = tiny.model(3, init_std=0.3, **changes)
    model.final_logits_bias[0, 2] = 4.5
    model.generation_config.max_length = 30
    return model.to(tiny.DEVICE)


def tokens(found):
    return [[hypothesis.tokens for hypothesis in hypotheses] for hypotheses in found]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"early_stopping": False},
        {"early_stopping": "never", "length_penalty": 1.1},
        {"num_beams": 7, "no_repeat_ngram_size": 2, "length_penalty": 0.5},
        {"num_beams": 2, "no_repeat_ngram_size": 0, "forced_bos_token_id": None, "forced_eos_token_id": None},
        {"min_new_tokens": 5, "max_new_tokens": 25, "forced_bos_token_id": None},
    ],
)
def test_float32_finds_what_generate_finds(changes):
    model = talker(decoder_attention_heads=4, scale_embedding=bool(changes))
    model.generation_config.update(**changes)
    beams = model.generation_config.num_beams
    ids = padded(sources(), 1).to(tiny.DEVICE)
    expected = model.generate(
        ids, attention_mask=ids != 1, num_return_sequences=beams, return_dict_in_generate=True, output_scores=True
    )
    settings = SearchSettings.of(model)
    found = [one for many in Engine(model, tiny.tokenizer(), "float32")(sources(), settings) for one in many]
    assert len({len(one.tokens) for one in found}) > 1
    for one, sequence, score in zip(
        found, expected.sequences.tolist(), expected.sequences_scores.tolist(), strict=True
    ):
        assert [2, *one.tokens] == sequence[: len(one.tokens) + 1]
        assert one.log_probability / len(one.tokens) ** settings.length_penalty == pytest.approx(score, abs=1e-3)


def test_the_branches_for_a_gpu_give_the_same_on_a_cpu(monkeypatch):
    model = talker()
    engine, settings = Engine(model, tiny.tokenizer(), "float32"), SearchSettings.of(model)
    expected = tokens(engine(sources(), settings))
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    assert tokens(engine(sources(), settings)) == expected


def test_one_beam_is_greedy_search():
    model, ids = talker(), padded(sources(), 1).to(tiny.DEVICE)
    expected = model.generate(ids, attention_mask=ids != 1, num_beams=1, early_stopping=False).tolist()
    found = Engine(model, tiny.tokenizer(), "float32")(sources(), SearchSettings.of(model, num_beams=1))
    assert [[2, *best.tokens] for (best,) in found] == [[token for token in row if token != 1] for row in expected]


@pytest.mark.parametrize("use_shortlist", [False, True])
def test_nothing_depends_on_the_rest_of_the_batch(monkeypatch, use_shortlist):
    monkeypatch.setattr(shortlist, "_FREQUENT", 100)
    model = talker(question_tokens="300 301")
    engine, settings = Engine(model, tiny.tokenizer(), "float32", use_shortlist), SearchSettings.of(model, 1)
    alone = [engine([source], settings)[0] for source in sources()]
    for size in 2, 11, None:
        together = engine(sources(), settings, size)
        assert tokens(together) == tokens(alone)
        assert [best[0].likelihood for best in together] == pytest.approx(
            [best[0].likelihood for best in alone], rel=1e-4
        )
    allowed = shortlist.Shortlist("300 301", tiny.tokenizer(), tiny.VOCABULARY)
    outside = [
        set(best[0].tokens) - {*allowed.common, *allowed.own_tokens(s)}
        for best, s in zip(alone, sources(), strict=True)
    ]
    assert any(outside) != use_shortlist


def test_the_shortlist_keeps_rare_words_of_the_training_questions(tmp_path, memoriser, monkeypatch):
    monkeypatch.setattr(shortlist, "_FREQUENT", 5)
    trainer = tiny.trainer(tmp_path, CBQGModel.from_pretrained(memoriser), pairs=MEMORISED)
    trainer.record_training_data()
    written = Writer(trainer.model.eval(), tiny.tokenizer(), shortlist=True).best(
        [pair["answer"] for pair in MEMORISED]
    )
    assert written == [pair["question"] for pair in MEMORISED]


def test_the_likelihood_is_the_geometric_mean_of_the_token_probabilities():
    model = talker()
    model.generation_config.forced_eos_token_id = None
    (source,) = sources(1)
    best = Engine(model, tiny.tokenizer(), "float32")([source], SearchSettings.of(model))[0][0]
    labels = torch.tensor([best.tokens], device=tiny.DEVICE)
    logits = model(torch.tensor([source], device=tiny.DEVICE), labels=labels).logits
    probabilities = logits[0].softmax(-1).gather(1, labels.T)[1:, 0].tolist()  # The first token is forced.
    assert best.likelihood == pytest.approx(math.prod(probabilities) ** (1 / len(best.tokens)), rel=1e-4)


@needs_int8
@pytest.mark.parametrize("vnni", [True, False])
@pytest.mark.parametrize("activation", ["gelu", "relu"])
def test_int8_is_close_and_no_row_affects_another(monkeypatch, activation, vnni):
    if not vnni:
        monkeypatch.setattr(int8_layers, "cpu_has", lambda *_: False)
    layer = tiny.model(activation_function=activation).model.encoder.layers[0]
    for weight in layer.fc1.bias, layer.fc2.bias, layer.final_layer_norm.weight, layer.final_layer_norm.bias:
        weight.data.normal_()
    rows = torch.randn(37, 32) * torch.rand(37, 1) * 5
    rows[3] = 0
    exact, quick = (layers.feed_forward(layer) for layers in (Layers(torch.float32), int8_layers.Int8Layers()))
    assert tiny.relative_error(quick(rows), exact(rows)) < 0.02
    assert torch.equal(quick(rows)[2:5], quick(rows[2:5]))


@needs_int8
@pytest.mark.parametrize("bfloat16", [True, False])
def test_the_whole_int8_network_stays_close_to_float32(monkeypatch, bfloat16):
    monkeypatch.setattr(int8_layers, "has_fast_bfloat16", lambda _: bfloat16 and hardware.cpu_has("avx512_bf16"))
    model, texts, found = tiny.model(init_std=0.15), sorted(sources(), key=len, reverse=True), []
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            weight.data.normal_(std=0.1)
    for layers in int8_layers.Int8Layers(), Layers(torch.float32):
        with torch.inference_mode():
            network = Network(model, layers, None)
            state = network.start(texts)
            hidden = [network.step(state, torch.full((len(texts), 1), token)) for token in (2, 0, 50)][-1]
        found.append(hidden - hidden.mean(0))  # What tells the texts apart.
    assert tiny.relative_error(*found) < 0.15


@pytest.mark.parametrize(("beams", "masks"), [(1, 1), (4, 1), (4, 4), (7, 7)])
def test_the_attention_kernel_matches_torch(beams, masks):
    torch.manual_seed(0)
    rows, (keys, values) = 3 * torch.randn(3 * beams, 96), torch.randn(2, 3, 2, 32, 16).bfloat16()
    visible = torch.rand(3, masks, 21) < 0.4
    expected = Layers(torch.float32).beam_attention(visible)(rows, keys.float(), values.float())
    torch.testing.assert_close(
        int8_layers.Int8Layers().beam_attention(visible)(rows, keys, values), expected, atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("precision", ["auto", "bfloat16", "float32"])
def test_every_precision_remembers_the_questions(memoriser, precision):
    writer = Writer(CBQGModel.from_pretrained(memoriser).to(tiny.DEVICE), tiny.tokenizer(), precision)
    threads = torch.get_num_threads()
    assert writer.best([pair["answer"] for pair in MEMORISED]) == [pair["question"] for pair in MEMORISED]
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("through_data", [False, True])
def test_changed_weights_are_noticed(through_data):
    model, text = talker(), [tiny.PAIRS[0]["answer"]]
    writer = Writer(model, tiny.tokenizer())
    before, weight = writer.write(text), model.model.decoder.layers[0].fc2.weight
    with torch.no_grad():
        (weight.data if through_data else weight[1]).neg_()
    assert before != writer.write(text) == Writer(model, tiny.tokenizer()).write(text)


def test_adapters_are_applied_and_left_unmerged():
    lora = get_peft_model(talker(), LoraConfig(target_modules=["fc1"], init_lora_weights=False))
    models = lora, copy.deepcopy(lora).merge_and_unload(), talker()
    adapted, merged, plain = (Writer(model, tiny.tokenizer()).write(["Some tools."]) for model in models)
    assert adapted == merged != plain
    assert lora.get_model_status().merged_adapters == []


def test_a_generation_setting_that_would_be_ignored_is_refused():
    model = talker()
    model.generation_config.repetition_penalty = 1.3
    with pytest.raises(CBQGError, match="sets repetition_penalty"):
        SearchSettings.of(model)
