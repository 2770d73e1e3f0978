"""The syntactic method, with the real parser and WordNet."""

import importlib.util
import json
import subprocess

import numpy as np
import pytest
import tiny
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

import hf_cbqg
from hf_cbqg import CBQGError
from hf_cbqg.documents.passages import Passage
from hf_cbqg.syntactic import probes, resources
from hf_cbqg.syntactic.domain_model import DomainModel
from hf_cbqg.syntactic.method import SyntacticMethod
from hf_cbqg.syntactic.simplification import statements
from hf_cbqg.syntactic.wording import line


def ask(text, **options):
    found = hf_cbqg.generate(Dataset.from_dict({"text": [text]}), method="syntactic", **options)
    return {one.question: one.answer for one in found}


def everything(text, **options):
    return ask(text, min_score=0, num_questions=100, **options)


def domain_of(folder, *groups, kinds=None):
    """A domain model in which the words of a group are alike, and unlike all others."""
    words = [word for group in groups for word in group.split()]
    vectors = np.eye(len(groups), dtype=np.float32).repeat([len(group.split()) for group in groups], axis=0)
    DomainModel(words, vectors, kinds or {}).save(folder, {})
    return folder


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Tennis star Roger Federer was born in Switzerland.",
            {
                "What tennis star was born in Switzerland?": "Tennis star Roger Federer",
                "What country was tennis star Roger Federer born in?": "Switzerland",
            },
        ),
        (
            "Bill Gates founded Microsoft in 1975.",
            {
                "What organization did Bill Gates found in 1975?": "Microsoft",
                "When did Bill Gates found Microsoft?": "in 1975",
                "Who founded Microsoft in 1975?": "Bill Gates",
            },
        ),
        (
            "Polymorphic virus infects files with an encrypted copy of itself.",
            {"What virus infects files with an encrypted copy of itself?": "Polymorphic virus"},
        ),
        (
            "Marie Curie discovered radium in 1898.",
            {
                "What element did Marie Curie discover in 1898?": "radium",
                "When did Marie Curie discover radium?": "in 1898",
            },
        ),
        (
            "Trojan.Karagany is a backdoor that has been used by Dragonfly since 2013.",
            {
                "What backdoor has been used by Dragonfly since 2013?": "Trojan.Karagany",
                "Who has used Trojan.Karagany since 2013?": "Dragonfly",
                "Since when has Trojan.Karagany been used by Dragonfly?": "since 2013",
            },
        ),
        ("Vienna, the capital of Austria, lies on the Danube.", {"What is Vienna?": "the capital of Austria"}),
        (
            "In 1815, Napoleon lost 25,000 soldiers at Waterloo.",
            {"How many soldiers did Napoleon lose at Waterloo in 1815?": "25,000"},
        ),
        (
            "Zebrocy uses PowerShell to download payloads.",
            {"What does Zebrocy use PowerShell to do?": "to download payloads"},
        ),
    ],
    ids=range(8),
)
def test_default_questions(sentence, expected):
    assert expected.items() <= ask(sentence).items()


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("Emotet does not encrypt files on Linux.", " not "),
        ("Emotet can't encrypt files on Linux.", "not "),
        ("Emotet never encrypts files and deletes backups.", "never"),
        ("Emotet may steal passwords and send them to Russia.", "may "),
        ("If the user opens the attachment, Emotet steals passwords.", "if the user opens the attachment"),
        ("Emotet steals passwords and deletes logs unless Defender is running.", "unless Defender is running"),
        ("Emotet will steal the keys or delete the logs.", "steal the keys or delete the logs"),
        ("Kaspersky claims that Emotet steals passwords.", "claim"),
        ("Sometimes, Emotet steals passwords from Firefox.", "sometimes"),
        ("According to Kaspersky, Emotet steals passwords.", "according to Kaspersky"),
    ],
)
def test_no_question_changes_the_claim(sentence, kept):
    questions = everything(sentence)
    assert questions
    assert all(kept in question for question in questions), questions


@pytest.mark.parametrize(
    ("sentence", "island"),
    [
        ("Emotet steals passwords and cookies.", "cookies"),
        ("Emotet targets banks that use Windows.", "Windows"),
        ("The author of Emotet lives in Ukraine.", "Emotet"),
        ("Emotet stops when it finds Defender.", "Defender"),
    ],
)
def test_nothing_moves_out_of_an_island(sentence, island):
    answers = everything(sentence).values()
    assert answers and island not in answers


@pytest.mark.parametrize(
    "sentence",
    [
        "It steals passwords from Firefox.",
        "This tool was written in 2019.",
        "We met him there.",
        "The group uses tools.",
    ],
)
def test_vague_and_context_bound_questions_are_dropped(sentence):
    assert everything(sentence)
    assert not ask(sentence)


def test_a_plural_subject_gives_way_to_a_singular_what():
    assert "What protects Windows from intruders?" in everything("Firewalls protect Windows from intruders.")


def test_joined_verbs_share_their_subject_and_auxiliary():
    words = ["Ada", "has", "written", "code", "and", "sold", "maps"]
    tags = {"tags": "NNP VBZ VBN NN CC VBN NNS", "pos": "PROPN AUX VERB NOUN CCONJ VERB NOUN"}
    tags |= {"deps": "nsubj aux ROOT dobj cc conj dobj", "lemmas": "Ada have write code and sell map"}
    doc = Doc(resources.parser().vocab, words, heads=[2, 2, 2, 2, 2, 2, 5], **{k: v.split() for k, v in tags.items()})
    said = [line([*one.subject.words, *one.helpers, one.verb, *one.phrases[0].words], {}) for one in statements(doc)]
    assert said == ["Ada has written code", "Ada has sold maps"]


def test_steps_can_be_switched_off():
    assert "What did Bill Gates found in 1975?" in ask("Bill Gates founded Microsoft in 1975.", hypernyms=False)
    assert "What is Vienna?" not in everything("Vienna, the capital of Austria, lies on the Danube.", simplify=False)


def test_the_document_defines_its_names():
    assert "What worm infects routers in Brazil?" in ask("Zorblax infects routers in Brazil. Zorblax is a worm.")


@pytest.mark.parametrize(
    ("sentence", "question", "answer"),
    [
        ("The firm purchases its domains from Brazil.", "What country does the firm buy its domains from?", "Brazil"),
        ("Zorblax is purchasing the domains.", "What is Zorblax buying?", "the domains"),
        ("Zorblax was purchased in 2019.", "When was Zorblax bought?", "in 2019"),
        ("Zorblax purchased domains in Brazil.", "What group bought domains in Brazil?", "Zorblax"),
        ("Zorblax closed down the factory in 2019.", "When did Zorblax shut down the factory?", None),
        ("Zorblax uses Tor to purchase domains.", "What does Zorblax use Tor to do?", "to purchase domains"),
    ],
)
def test_paraphrases_are_inflected_and_stay_out_of_the_answer(tmp_path, sentence, question, answer):
    domain = domain_of(
        tmp_path, "purchase_vb buy_vb", "close_down_vb shut_down_vb", "use_vb", "utilize_vb", kinds={"Zorblax": "group"}
    )
    assert everything(sentence, domain=domain)[question] == (answer or "in 2019")


def test_verbs_stay_without_a_domain_unless_the_baseline_is_chosen(tmp_path):
    sentence = "Microsoft purchased the domains in 2019."
    domain = domain_of(tmp_path, "purchase_vb buy_vb")
    for options in {}, {"domain": domain, "paraphrase": "none"}:
        assert "When did Microsoft purchase the domains?" in everything(sentence, **options)
    assert "When did Microsoft buy the domains?" in everything(sentence, paraphrase="first")


def test_the_domain_chooses_the_sense(tmp_path):
    sentence = "Zorblax installed a worm on the router."
    domain = domain_of(tmp_path, "worm_nn software_nn program_nn computer_nn", "animal_nn")
    assert any(question.startswith("What malicious program") for question in everything(sentence, domain=domain))
    assert not any("animal" in question or "program" in question for question in everything(sentence))


def test_records_point_into_markup(tmp_path):
    text = '# Sales\n\n- 😀 Hi there.\n\nZoë sold  **Acme™** to ["Big Co"](http://x.y/2019) (a firm) in 2019.'
    text += " Bill Gates\nfounded Microsoft."
    (tmp_path / "a.md").write_text(text)
    found = list(hf_cbqg.generate(tmp_path / "a.md", method="syntactic", min_score=0))
    assert {"in 2019", "Microsoft"} <= {one.answer for one in found}
    for one in found:
        assert text[one.start : one.end] == one.answer and one.answer in one.context
        assert (one.method, one.section) == ("syntactic", "Sales")
        assert not set("*[\n") & set(one.question)


WORDS = (
    "Emotet it the a , ( ) and or not is has been steals used by in 2019 files which that to if ; 's - \" ™ who".split()
)


@given(
    st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14).map(" ".join), min_size=1, max_size=20),
    st.booleans(),
)
def test_any_words_give_sound_records(texts, simplify):
    method = SyntacticMethod(None, "first", 0.5, simplify, True)
    for text, found in zip(texts, method.ask([Passage("s", 0, text) for text in texts], 10), strict=True):
        assert all(0 <= one.start < one.end <= len(text) and 0 <= one.score <= 1 for one in found)
        assert all(one.question.endswith("?") for one in found)


def test_each_kind_of_probe():
    model = DomainModel(["a", "b", "c", "d"], np.array([[1, 0], [0.8, 0.6], [0, 1], [-1, 0]], np.float32), {})
    scores = [
        probes.score(probe, model)
        for probe in (
            {"odd_one_out": ["a", "b", "d"], "expected": "d"},
            {"odd_one_out": ["a", "b", "d"], "expected": "a"},
            {"similar": ["a", "b"]},
            {"different": ["a", "b"]},
            {"plus": ["a", "c"], "expected": "b"},
            {"plus": ["c"], "minus": ["d"], "expected": "a"},
            {"similar": ["a", "unknown"]},
        )
    ]
    assert scores == pytest.approx([1, 0, 0.8, 0.2, 1.4 / 2**0.5, 0.5**0.5, 0], abs=1e-6)
    assert len(probes.read_probes(tiny.ROOT / "examples" / "security_probes.jsonl")) == 20


def test_a_domain_is_learnt_stored_and_used(tmp_path, caplog):
    corpus = "Zorblax is a worm that spreads by mail. The admin runs a test run. They shut down the server.\n\n" * 6
    (tmp_path / "a.txt").write_text(corpus)
    (tmp_path / "p.jsonl").write_text('{"similar": ["worm_nn", "server_nn"]}\n{"similar": ["worm_nn", "cat_nn"]}')
    report = hf_cbqg.domain(tmp_path / "a.txt", tmp_path / "d", probes=tmp_path / "p.jsonl")
    model = DomainModel.load(tmp_path / "d")
    assert {"run_vb", "run_nn", "shut_down_vb"} <= set(model.words)
    assert report["probes"][f"window {report['window']}, {model.vectors.shape[1]} dimensions"] == max(
        report["probes"].values()
    )
    assert "cat_nn" in caplog.text and "vectors mean little" in caplog.text
    assert sorted(path.name for path in (tmp_path / "d").iterdir()) == ["domain.json", "vectors.safetensors"]
    assert "What worm infects routers in Brazil?" in ask("Zorblax infects routers in Brazil.", domain=tmp_path / "d")
    with pytest.raises(CBQGError, match="already exists"):
        hf_cbqg.domain(tmp_path / "a.txt", tmp_path / "d")


def test_bad_domains_and_probes_are_named(tmp_path):
    (tmp_path / "a.txt").write_text("One short sentence is here.")
    (tmp_path / "p.jsonl").write_text(json.dumps({"similar": ["one"]}))
    with pytest.raises(CBQGError, match="probe 1, is none of"):
        hf_cbqg.domain(tmp_path / "a.txt", tmp_path / "d", probes=tmp_path / "p.jsonl")
    with pytest.raises(CBQGError, match="needs far more text"):
        hf_cbqg.domain(tmp_path / "a.txt", tmp_path / "d")
    (domain_of(tmp_path, "a") / "vectors.safetensors").write_bytes(b"cut")
    with pytest.raises(CBQGError, match="not a domain model"):
        ask("Bill Gates founded Microsoft.", domain=tmp_path)


def test_what_is_missing_names_the_command_that_installs_it(monkeypatch):
    import nltk

    calls, find_spec = [], importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == resources.PARSER else find_spec(name))
    monkeypatch.setattr(resources, "_wordnet_folder", lambda: None)
    for load in resources.parser, resources.wordnet:
        with pytest.raises(CBQGError, match="cbqg setup"):
            load.__wrapped__()
    monkeypatch.setattr(
        subprocess, "run", lambda command, **_: calls.append(command[1:]) or subprocess.CompletedProcess(command, 0)
    )
    monkeypatch.setattr(nltk, "download", lambda name, **_: calls.append(name))
    hf_cbqg.setup()
    assert calls == [["-m", "spacy", "download", "en_core_web_md"], "wordnet"]
