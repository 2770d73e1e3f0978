"""Files to question records."""

import csv
import json

import pytest
from conftest import MEMORISED
from datasets import Dataset
from pyarrow import parquet

import hf_cbqg
from hf_cbqg import CBQGError
from hf_cbqg.generation.writer import Writer

CURIE, DANUBE = (pair["answer"] for pair in MEMORISED[:2])


def test_a_text_file_gives_traceable_records(tmp_path, memoriser, caplog):
    path = tmp_path / "notes.txt"
    path.write_bytes(f"Hello, Sam.\r\n\r\n  {CURIE}\r\n \r\n???\r\n\r\n{DANUBE}\r\n".encode())
    questions = list(hf_cbqg.generate([path], memoriser, output=tmp_path / "out.jsonl"))
    assert [one.question for one in questions] == [pair["question"] for pair in MEMORISED[:2]]
    assert [path.read_text()[one.start : one.end] for one in questions] == [CURIE, DANUBE]
    assert "Left out 2 passages" in caplog.text
    saved = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [hf_cbqg.Question(**row) for row in saved] == questions == list(hf_cbqg.generate(path, memoriser))


def test_records_are_named_by_id_or_row(tmp_path, memoriser):
    (tmp_path / "a.csv").write_text(f"ID;Text\n007;{CURIE}\n\n;{DANUBE}\n")
    (tmp_path / "b.jsonl").write_text(json.dumps({"answer": f"{CURIE}\n\n{DANUBE}"}))
    questions = list(hf_cbqg.generate([tmp_path / "a.csv", tmp_path / "b.jsonl"], memoriser))
    assert [one.source for one in questions] == ["007", f"{tmp_path}/a.csv:2", f"{tmp_path}/b.jsonl:1"]
    assert len({one.passage_id for one in questions}) == 3


def test_a_long_paragraph_is_split_and_not_cut(tmp_path, memoriser, caplog):
    text = f"{DANUBE} " * 300 + CURIE
    (tmp_path / "long.txt").write_text(text)
    answers = [one.answer for one in hf_cbqg.generate(tmp_path / "long.txt", memoriser, min_score=0)]
    assert " ".join(answers) == text
    assert all(answer.endswith(".") for answer in answers)
    assert "cut" not in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "", {}, "no passage to ask about"),
        ("a.png", "PNG", {}, "not a kind of file"),
        ("a.pdf", "%PDF", {}, "not a PDF file"),
        ("a.txt", CURIE, {"output": "b.csv", "format": "chat"}, "unlike b.csv"),
        ("a.txt", CURIE, {"output": "b.xlsx"}, "or name its --format"),
        ("a.txt", CURIE, {"format": "beir"}, "name an --output"),
        ("a.txt", CURIE, {"domain": "d"}, "option of --method syntactic"),
        ("a.txt", CURIE, {"num_questions": 0}, "from 1 to 100"),
        ("a.txt", CURIE, {"language": "english"}, "a code such as en"),
        ("a.csv", "id,text\n1,a b c\n1,d e f", {}, "'1' names 2 records"),
        ("a.csv", "body\na b c", {}, "--text-column"),
        ("a.txt", CURIE, {"unit": "page"}, "choose one of"),
        ("a.txt", CURIE, {"output": "a.txt"}, "already exists"),
        ("a.txt", CURIE, {"output": "no/such.jsonl"}, "missing or read-only"),
        ("a.txt", CURIE, {"device": "gpu9"}, "device 'gpu9' is not available"),
    ],
)
def test_bad_jobs_fail_at_once(tmp_path, monkeypatch, memoriser, name, content, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(CBQGError, match=message):
        hf_cbqg.generate(name, memoriser, **options)
    assert (tmp_path / name).read_text() == content


def test_a_folder_is_read_without_hidden_files_and_the_output(tmp_path, memoriser, caplog):
    for name in "a.txt", "sub/b.MD", ".hidden.txt", ".git/c.txt", "~$open.docx", "picture.png", "sub/broken.pdf":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(CURIE)
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    output = tmp_path / "out.jsonl"
    with pytest.raises(CBQGError, match=r"broken\.pdf is not a PDF"):
        list(hf_cbqg.generate([tmp_path, tmp_path / "a.txt"], memoriser, output=output))
    sources = [json.loads(line)["source"] for line in output.read_text().splitlines()]
    assert sources == [f"{tmp_path}/a.txt", f"{tmp_path}/sub/b.MD"]
    assert "Left out 1 files of kinds" in caplog.text


def test_the_summary_counts_what_got_no_question(tmp_path, memoriser, caplog):
    german = "Die Donau fließt durch zehn Länder und mündet schließlich in das Schwarze Meer."
    (tmp_path / "a.md").write_text(f"# Rivers\n\n[Home](a)\n\n{DANUBE}\n\nRun this:\n\n```\nls\n```\n\n{german}\n")
    (found,) = hf_cbqg.generate(tmp_path / "a.md", memoriser)
    assert (found.answer, found.section) == (DANUBE, "Rivers")
    for kind in "headings", "navigation", "nothing to ask about", "code blocks", "another language":
        assert f"{kind} (1)" in caplog.text
    in_german = hf_cbqg.generate(tmp_path / "a.md", memoriser, language="de", min_score=0)
    assert " ".join(one.answer for one in in_german) == german
    assert not list(hf_cbqg.generate(tmp_path / "a.md", memoriser, min_score=1))
    assert "1 questions that scored under 1" in caplog.text


def test_the_model_reads_headings_and_no_markup(tmp_path, memoriser, monkeypatch):
    read = []
    monkeypatch.setattr(Writer, "write", lambda _, texts, *more, **options: read.extend(texts) or [[]] * len(texts))
    (tmp_path / "a.md").write_text("# Hub\n\n## PIN\n\nIt can be **reset** in [Settings](x).")
    for headings in True, None:
        list(hf_cbqg.generate(tmp_path / "a.md", memoriser, headings=headings))
    assert read == ["Hub > PIN: It can be reset in Settings.", "It can be reset in Settings."]


def test_answers_are_exact_slices(tmp_path, memoriser):
    text = 'Zoë sold  Acme™ to "Big Co" in 2019 😀. ' + DANUBE
    (tmp_path / "a.txt").write_text(text)
    found = list(hf_cbqg.generate(tmp_path / "a.txt", memoriser, unit="sentence", min_score=0))
    assert len(found) == 2
    assert all(text[one.start : one.end] == one.answer for one in found)


def test_a_data_set_streams(memoriser):
    class Endless:
        column_names = None

        def __iter__(self):
            return ({"id": number, "text": DANUBE} for number in range(10**12))

    assert next(hf_cbqg.generate(Endless(), memoriser)).source == "0"
    (found,) = hf_cbqg.generate(Dataset.from_dict({"body": [DANUBE]}), memoriser, text_column="body")
    assert (found.source, found.question) == ("dataset:1", "Where does the Danube end?")


def test_a_shortfall_is_reported(tmp_path, memoriser, caplog):
    (tmp_path / "a.txt").write_text(DANUBE)
    assert 0 < len(list(hf_cbqg.generate(tmp_path / "a.txt", memoriser, num_questions=100, min_score=0))) < 100
    assert "1 passages gave fewer than 100" in caplog.text


AWKWARD = ['=cmd|"x"!A1 is the formula, he said.', '\'-5 is\ta "number",\nand <b>é</b> is not.', DANUBE]


@pytest.fixture
def awkward(tmp_path, memoriser):
    def write(output, format=None):
        rows = Dataset.from_dict({"text": [*AWKWARD, "Hello, Sam."], "id": ["@a", "b", "c", "d"]})
        return list(hf_cbqg.generate(rows, memoriser, min_score=0, output=tmp_path / output, format=format))

    return write


@pytest.mark.parametrize(
    ("output", "format"),
    [("o.jsonl", None), ("o.CSV", None), ("o.parquet", None), ("o", "beir"), ("o.jsonl", "chat"), ("o.txt", None)],
)
def test_training_reads_every_format_as_it_is(tmp_path, awkward, output, format):
    questions = awkward(output, format)
    assert [one.answer for one in questions] == AWKWARD
    assert hf_cbqg.show(tmp_path / output) == [{"question": one.question, "answer": one.answer} for one in questions]
    assert list(tmp_path.iterdir()) == [tmp_path / output]


def test_no_cell_of_the_csv_is_a_formula(tmp_path, awkward):
    awkward("o.csv")
    with (tmp_path / "o.csv").open(encoding="utf-8-sig", newline="") as file:
        first, *_ = csv.DictReader(file)
    assert (first["answer"], first["source"]) == (f"'{AWKWARD[0]}", "'@a")


def test_parquet_holds_the_records(tmp_path, awkward):
    questions = awkward("o.parquet")
    assert [hf_cbqg.Question(**row) for row in parquet.read_table(tmp_path / "o.parquet").to_pylist()] == questions


def test_the_beir_corpus_keeps_passages_with_no_question(tmp_path, awkward):
    awkward("o", "beir")
    corpus = [json.loads(line) for line in (tmp_path / "o" / "corpus.jsonl").read_text().splitlines()]
    assert [row["text"] for row in corpus] == [*AWKWARD, "Hello, Sam."]
