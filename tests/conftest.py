import logging
import os
import subprocess
import sys

import hub_server
import pytest
import tiny
from hypothesis import settings

from hf_cbqg.training import objective

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

LONG_QUESTION = (
    "When the library is closed on a Sunday, can a friend of mine still return the big circular saw that I borrowed?"
)
MEMORISED = [
    {"question": LONG_QUESTION, "answer": "Marie Curie discovered radium in 1898."},
    {"question": "Where does the Danube end?", "answer": "The Danube flows into the Black Sea."},
    *tiny.PAIRS[:6],
]


@pytest.fixture
def fixed_noise(monkeypatch):
    monkeypatch.setattr(objective, "gumbel_noise", tiny.fixed_noise)


@pytest.fixture(autouse=True)
def notices_reach_caplog():
    """The command takes the logger for itself."""
    logger = logging.getLogger("hf_cbqg")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """An untrained checkpoint, with dropout."""
    folder = tmp_path_factory.mktemp("base")
    tiny.model(dropout=0.1, attention_dropout=0.1, init_std=0.05).save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def memoriser(tmp_path_factory):
    """A checkpoint that knows `MEMORISED` by heart."""
    folder = tmp_path_factory.mktemp("memoriser")
    generator = tiny.model(d_model=64, init_std=0.05)
    trainer = tiny.trainer(folder, generator, pairs=MEMORISED, max_steps=200, learning_rate=5e-3, max_answer_length=64)
    trainer.train()
    trainer.save_model()
    return folder


@pytest.fixture(scope="session")
def real_data():
    folder = tiny.ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture
def python(tmp_path):
    """Runs Python in a new process, and returns what it printed."""

    def run(*arguments, check=True, settings=None, **options):
        paths = [str(tiny.ROOT / "tests"), os.environ.get("PYTHONPATH", "")]
        environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules"), "PYTHONPATH": os.pathsep.join(paths)}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment | (settings or {}), timeout=600, **options
        )
        assert not (check and done.returncode), done.stderr[-3000:]
        return done

    return run


@pytest.fixture
def hub():
    server = hub_server.Hub()
    yield server
    server.shutdown()
    server.server_close()
