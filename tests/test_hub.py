"""Pushing and pulling with the real client. It reads its address on import, so it runs in processes of its own."""

import io
import json
import re
import shutil

import hub_server
import pytest
import tiny
from conftest import LONG_QUESTION, MEMORISED
from datasets import Dataset
from huggingface_hub import ModelCard
from test_wikicqa import write_pages

import hf_cbqg
from hf_cbqg import CBQGError
from hf_cbqg.data.licences import strictest
from hf_cbqg.hub.card import model_card, write_card

PRELUDE = """
import json, sys, datasets, hf_cbqg, tiny, transformers
datasets.config.USE_PARQUET_EXPORT = False  # The stand-in has no data set viewer.
def attempt(function, *args, **options):
    try:
        print(function(*args, **options))
    except hf_cbqg.CBQGError as error:
        print(error)
"""
MODEL_FILES = {
    *("README.md", "config.json", "generation_config.json", "model.safetensors"),
    *("configuration.py", "modeling.py", "tokenizer.json", "tokenizer_config.json"),
}


@pytest.fixture
def client(hub, python, tmp_path_factory):
    """Runs a program against the stand-in, each time with an empty cache."""

    def run(program, *arguments, token=hub_server.TOKEN):
        home = tmp_path_factory.mktemp("home")
        settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(home), "HF_HUB_CACHE": str(home / "hub"), "HF_TOKEN": token}
        settings |= {"HF_HUB_DISABLE_XET": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_OFFLINE": "0"}
        return python("-c", PRELUDE + program, *arguments, settings=settings)

    return run


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def parquet(rows):
    content = io.BytesIO()
    Dataset.from_list(rows).to_parquet(content)
    return content.getvalue()


def test_push_survives_failures_and_the_model_comes_back(hub, client, memoriser, tmp_path):
    folder = shutil.copytree(memoriser, tmp_path / "model")
    for stray in "training_args.bin", "optimizer.pt", "train.csv", ".env", "checkpoint-5/model.safetensors":
        (folder / stray).parent.mkdir(exist_ok=True)
        (folder / stray).write_text("secret")
    hub.failures = [("PUT", "/blobs/", 503), ("POST", "/commit/", 400)]
    failed, pushed = client(
        "for _ in range(2): attempt(hf_cbqg.push, sys.argv[1], 'me/qg')", folder
    ).stdout.splitlines()
    assert failed == "The upload to me/qg failed, and can be run again: The disk is busy."
    assert (pushed, hub.failures) == (f"{hub.url}/me/qg", [])
    assert set(hub.files["models/me/qg"]) == MODEL_FILES
    assert hub.private["models/me/qg"]

    snippet = re.search(r"```python\n(.*?)```", hub.files["models/me/qg"]["README.md"].decode(), re.S)[1]
    pull = """
print(type(transformers.AutoModel.from_pretrained(MODEL)).__name__)
print(generator(sys.argv[1])[0]["question"])
generator.model.push_to_hub("me/stock")
print(type(transformers.AutoModel.from_pretrained("me/stock")).__name__)
"""
    printed = client(f"MODEL = 'me/qg'\n{snippet}{pull}", MEMORISED[0]["answer"]).stdout.splitlines()
    assert printed[1:] == ["CBQGModel", LONG_QUESTION, "CBQGModel"]
    assert "modeling.py" in hub.files["models/me/stock"]


@pytest.mark.parametrize(("token", "message"), [("", "needs a Hub token"), ("hf_wrong", "Invalid credentials")])
def test_a_bad_token_fails_before_training(hub, client, base, tmp_path, token, message):
    program = "attempt(hf_cbqg.train, tiny.FAQ, sys.argv[1], base=sys.argv[2], push_to='me/qg')"
    assert message in client(program, tmp_path / "out", base, token=token).stdout
    assert not (tmp_path / "out").exists()
    assert not hub.files


def test_training_on_hub_data_pushes_a_card_of_the_run(hub, client, base, tmp_path):
    hub.add("models/lab/bart", files_of(base) | {"README.md": b"---\nlicense: apache-2.0\n---\n"})
    hub.add(
        "datasets/lab/faq", {"train.parquet": parquet(tiny.PAIRS), "README.md": b"---\nlicense: cc-by-nc-4.0\n---\n"}
    )
    program = """
record = hf_cbqg.train("lab/faq", sys.argv[1], base="lab/bart", max_steps=2, lora=True, push_to="me/qg", public=True)
print(record["test"]["rougeL"])
"""
    score = float(client(program, tmp_path / "out").stdout)
    files = hub.files["models/me/qg"]
    assert set(files) == MODEL_FILES | {
        "training.json",
        "adapter/adapter_config.json",
        "adapter/adapter_model.safetensors",
    }
    assert not hub.private["models/me/qg"]
    card = ModelCard(files["README.md"].decode())
    assert (card.data.license, card.data.base_model, card.data.datasets) == ("cc-by-nc-4.0", "lab/bart", ["lab/faq"])
    assert {result.metric_type: result.metric_value for result in card.data.eval_results}["rougeL"] == round(score, 2)
    for fact in "non-commercial use only", "32 pairs of lab/faq", "| reconstruction_weight | 0.1 |", "| steps | 2 |":
        assert fact in card.text
    assert json.loads(files["adapter/adapter_config.json"])["base_model_name_or_path"] == "lab/bart"


def test_the_trainer_pushes_no_pickle_text_or_path_and_keeps_an_edited_card(hub, client, base, tmp_path):
    program = """
import pathlib, peft
model = peft.get_peft_model(hf_cbqg.CBQGModel.from_pretrained(sys.argv[2]), peft.LoraConfig(target_modules=["fc1"]))
settings = {"push_to_hub": True, "hub_model_id": "me/qg", "hub_strategy": "checkpoint", "save_strategy": "epoch"}
trainer = tiny.trainer(sys.argv[1], model, max_steps=2, **settings)
trainer.train()
with pathlib.Path(sys.argv[1], "README.md").open("a") as card:
    card.write("My own words.")
trainer.push_to_hub()
"""
    client(program, tmp_path / "out", base)
    files = hub.files["models/me/qg"]
    assert {name for name in files if not name.startswith("adapter/")} == MODEL_FILES
    assert hub.private["models/me/qg"]
    assert files["README.md"].endswith(b"My own words.")
    for secret in base.parent, tiny.PAIRS[0]["question"]:
        assert not [name for name, content in files.items() if str(secret).encode() in content]


def test_a_card_edited_on_the_hub_is_kept_and_stale_weights_go(hub, client, memoriser):
    earlier = {"README.md": b"Mine.", "adapter/adapter_config.json": b"{}", "logo.png": b"x"}
    for name in "kept", "replaced":
        hub.add(f"models/me/{name}", earlier)
    program = "hf_cbqg.push(sys.argv[1], 'me/kept'); hf_cbqg.push(sys.argv[1], 'me/replaced', replace_card=True)"
    notices = client(program, memoriser).stderr
    assert "Kept the edited card" in notices
    assert "already exists and is public" in notices
    assert set(hub.files["models/me/kept"]) == MODEL_FILES | {"logo.png"}
    assert hub.files["models/me/kept"]["README.md"] == b"Mine."
    assert hub.files["models/me/replaced"]["README.md"] == (memoriser / "README.md").read_bytes()


def test_wikicqa_is_published_and_loads_with_stock_datasets(hub, client, tmp_path):
    write_pages(tmp_path / "pages", 10)
    script = tiny.ROOT / "dataset_scripts" / "build_wikicqa.py"
    program = "import runpy; sys.argv = sys.argv[1:]; runpy.run_path(sys.argv[0])"
    client(program, script, tmp_path / "pages", "--output", tmp_path / "wikicqa", "--push-to", "me/wikicqa")
    assert hub.private["datasets/me/wikicqa"]
    pull = """
print(json.dumps([datasets.load_dataset("me/wikicqa", name).num_rows for name in (None, "summaries")]))
print(hf_cbqg.load_pairs("me/wikicqa")["test"].info.license)
"""
    counts, licence = client(pull).stdout.splitlines()
    assert json.loads(counts) == [{"train": 8, "validation": 1, "test": 1}, {"train": 10}]
    assert licence == "cc-by-nc-sa-3.0"


def test_the_papers_data_sets_load_by_name_from_their_hub_schemas(hub, client, memoriser):
    def split_files(rows, folder=""):
        parts = {"train": rows[:30], "validation": rows[30:35], "test": rows[35:]}
        return {f"{folder}{split}-00000-of-00001.parquet": parquet(part) for split, part in parts.items()}

    gooaq = [{"id": n, **pair, "short_answer": "", "answer_type": n % 2} for n, pair in enumerate(tiny.PAIRS)]
    gooaq[0]["answer"] = None
    hub.add("datasets/allenai/gooaq", split_files(gooaq))
    kilt = [{"id": "", "input": p["question"], "output": [{"answer": ""}, {"answer": p["answer"]}]} for p in tiny.PAIRS]
    card = "---\nconfigs:\n- config_name: eli5\n  data_dir: eli5\n---\n"
    hub.add("datasets/facebook/kilt_tasks", split_files(kilt, "eli5/") | {"README.md": card.encode()})
    articles = [{"title": pair["question"], "summary": pair["answer"], "article": "Long."} for pair in tiny.PAIRS]
    hub.add("datasets/d0rj/wikisum", split_files(articles))
    program = """
hf_cbqg.load_pairs
hf_cbqg.data.public.GOOAQ_TRAINING_PAIRS = 10
for name in "gooaq-s", "eli5", "wikisum":
    pairs = hf_cbqg.load_pairs(name)
    print(json.dumps([list(pairs.num_rows.values()), pairs["test"][0], pairs["train"].info.license]))
print(len({one.source for one in hf_cbqg.generate("wikisum", sys.argv[1])}))
attempt(hf_cbqg.load_pairs, "no/such")
"""
    *loaded, summaries, missing = client(program, memoriser).stdout.splitlines()
    assert [json.loads(line) for line in loaded] == [
        [[10, 3, 2], tiny.PAIRS[36], "gooaq-non-commercial"],
        [[27, 3, 5], tiny.PAIRS[30], ""],
        [[30, 5, 5], tiny.PAIRS[35], "cc-by-nc-sa-3.0"],
    ]
    assert summaries == "40"
    assert "no file or folder no/such, and it did not load from the Hub" in missing


def test_only_a_model_or_data_set_can_be_pushed(tmp_path):
    (tmp_path / "diary.txt").write_text("Private.")
    with pytest.raises(CBQGError, match="holds neither"):
        hf_cbqg.push(tmp_path, "me/x")


@pytest.mark.parametrize(
    ("licences", "expected"),
    [
        (["apache-2.0", "mit"], "apache-2.0"),
        (["apache-2.0", "cc-by-sa-3.0"], "cc-by-sa-3.0"),
        (["apache-2.0", None], None),
        (["cc-by-nc-4.0", None], "cc-by-nc-4.0"),
        ([None, "gooaq-non-commercial"], "gooaq-non-commercial"),
    ],
)
def test_a_model_inherits_the_strictest_licence(licences, expected):
    assert strictest(*licences) == expected


def test_a_value_in_a_card_stays_text():
    card = ModelCard(model_card({"direction": "question", "license": "<img src=x>|[a](b)\n# NC"}))
    assert "&lt;img src=x&gt;&#124;&#91;a&#93;(b)&#10;# NC" in card.text
    assert (card.data.license, card.data.license_name) == ("other", "img-src-x-a-b-nc")


def test_a_card_is_rewritten_only_while_unedited(tmp_path):
    for direction in "question", "answer":
        write_card(tmp_path, {"direction": direction})
    edited = (tmp_path / "README.md").read_text().replace("Closed-book answer", "My answer")
    assert "My answer" in edited
    (tmp_path / "README.md").write_text(edited)
    write_card(tmp_path, {"direction": "question"})
    assert (tmp_path / "README.md").read_text() == edited
