"""Documents to passages."""

import gzip
import json

import docx
import pytest
import tiny
from fpdf import FPDF
from hypothesis import given
from hypothesis import strategies as st

from hf_cbqg import CBQGError, extract_text
from hf_cbqg.data import files
from hf_cbqg.data.language import language_of
from hf_cbqg.data.text import sentence_spans
from hf_cbqg.documents.blocks import Kind
from hf_cbqg.documents.inputs import Inputs
from hf_cbqg.documents.passages import Passage, fit, screened
from hf_cbqg.documents.plain import paragraphs
from hf_cbqg.tokens import tokenize

FIRST = "The router keeps a log of every device that has joined the network, and it clears that log once a month. " * 2
FIRST, SECOND = FIRST.strip(), "It can be reset in Settings, where the café's owner can also change it."
EXPECTED = [(FIRST, "Router guide", "Router guide"), (SECOND, "Router guide", "Password")]


def read(path, unit=None):
    inputs = Inputs(path, [], None, None, None)
    passages = [screened(passage, "en") for passage in inputs.passages(unit)]
    if inputs.faults:
        raise CBQGError(inputs.faults[0])
    return passages


def prose(path, unit=None):
    passages = [one for one in read(path, unit) if one.kind is Kind.PROSE]
    assert all(extract_text(path)[one.start : one.end] == one.text for one in passages)
    return [(" ".join(one.prose.split()), one.title, one.section) for one in passages]


def write_word(path):
    document = docx.Document()
    document.add_heading("Router guide", 0)
    document.add_paragraph(FIRST)
    document.add_paragraph().add_run("Password").bold = True
    paragraph = document.add_paragraph(SECOND[:10])
    for change, text in ("w:del", "never "), ("w:ins", SECOND[10:]):
        tracked = docx.oxml.OxmlElement(change)
        tracked.append(paragraph.add_run(text)._r)
        paragraph._p.append(tracked)
    document.save(path)


def write_pdf(path, *more):
    class Numbered(FPDF):
        def footer(self):
            self.set_font("helvetica", size=9)
            self.text(100, 285, f"Acme manual, page {self.page_no()}" if more else "1")

    pdf = Numbered()
    pdf.add_page()
    parts = [("Router guide", 20), (FIRST, 11), ("Password", 14), (SECOND, 11), *((text, 11) for text in more)]
    for text, size in parts:
        pdf.set_font("helvetica", size=size)
        pdf.multi_cell(0, 5, text)
        pdf.ln(4)
    pdf.output(path)


MARKDOWN = f"""---
layout: page
---
# Router *guide*
[![build](a.svg)](b) | [Home](index.md)

> {FIRST}

```sh
# It is not a heading.

This is a sentence in the code.
```

Password
--------
<!-- This comment is a sentence too. -->

{SECOND.replace("Settings", "[**Settings**](s.md)")}

| a | b |
|---|---|
| This cell has some words. | 2 |
"""
HTML = f"""<title>Site</title><style>p {{ color: red }}</style><nav><p>This menu has a sentence in it.</nav>
<main><h1>Router <b>guide</b><a class=headerlink href=#>¶</a></h1>
<div>{FIRST}<pre>This is code, and not prose.</pre></div>
<ul><li><a href=a>Read how the other products work.</a></ul><script>alert("This is not shown.")</script>
<h2>Password</h2><p>{SECOND.replace("Settings", "<a href=s>Settings</a>").replace("é", "&eacute;")}</main>
<div>This site was made with love and care.</div>"""
TEXT = f"Router guide\n============\n\n{FIRST}\n\nPassword\n\n{SECOND}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "text"), [("a.md", MARKDOWN), ("a.HTML", HTML), ("a.txt", TEXT)], ids=range(3))
def test_text_formats_give_the_same_passages(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert prose(tmp_path / name) == EXPECTED


@pytest.mark.parametrize(("name", "write"), [("a.docx", write_word), ("a.pdf", write_pdf)])
def test_word_and_pdf_give_the_same_passages(tmp_path, name, write):
    write(tmp_path / name)
    assert prose(tmp_path / name) == EXPECTED
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:400])
    with pytest.raises(CBQGError, match="that can be opened"):
        read(tmp_path / name)


def test_a_paragraph_spans_pages_without_their_footers(tmp_path):
    long = " ".join(f"Device number {number} joined the network on a day that nobody recalls." for number in range(200))
    write_pdf(tmp_path / "a.pdf", long)
    texts = [text for text, _, _ in prose(tmp_path / "a.pdf")[2:]]
    assert " ".join(texts) == long
    assert all(text.endswith(".") for text in texts)
    pages = [one.page for one in read(tmp_path / "a.pdf", "sentence") if one.kind is Kind.PROSE]
    assert pages == sorted(pages) and set(pages) == {1, 2, 3}


def test_a_scan_is_named(tmp_path):
    (pdf := FPDF()).add_page()
    pdf.output(tmp_path / "a.pdf")
    with pytest.raises(CBQGError, match="run OCR"):
        read(tmp_path / "a.pdf")


@pytest.mark.parametrize(
    ("name", "text"), [("a.md", "Bring:\n\n- a saw\n- a drill"), ("a.html", "Bring:<li>a saw<li>a drill")]
)
def test_a_list_stays_with_its_introduction(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (passage,) = read(tmp_path / name)
    assert passage.text.startswith("Bring:") and passage.text.endswith("a drill")


@pytest.mark.parametrize(("name", "text"), [("a.md", ">" * 200 + SECOND), ("a.html", "<b><i>" * 10**6)], ids=range(2))
def test_deep_nesting_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(CBQGError, match="nested too deeply"):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["a.txt", "a.csv.gz", "a.jsonl", "a.json"])
def test_reading_in_blocks_changes_nothing(tmp_path, monkeypatch, name):
    texts = [f"{SECOND}\nNumber {number}." for number in range(50)]
    content = {
        "a.txt": "\r\n\r\n".join(texts),
        "a.csv.gz": "text\n" + "".join(f'"{text}"\n' for text in texts),
        "a.jsonl": "".join(json.dumps({"text": text}) + "\n" for text in texts),
        "a.json": json.dumps([{"text": text} for text in texts], indent=1),
    }[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    whole = read(tmp_path / name)
    monkeypatch.setattr(files, "_BLOCK_BYTES", 200)
    assert read(tmp_path / name) == whole
    assert [passage.text for passage in whole] == texts


def test_a_file_with_no_blank_lines_can_be_of_any_size(tmp_path):
    (tmp_path / "a.txt").write_text(f"{SECOND}\n" * 30_000)
    assert sum(passage.text.count(SECOND) for passage in read(tmp_path / "a.txt")) == 30_000


@given(
    st.lists(st.sampled_from([*"aZ. \n?é😀", "Word", "\n\n", "- ", "1. "]), max_size=120).map("".join), st.booleans()
)
def test_passages_fit_and_cover_the_text(text, by_sentence):
    units = [Passage("s", block.start, block.text) for block in paragraphs([text], "s")]
    units = [sentence for unit in units for sentence in unit.sentences()] if by_sentence else units
    parts = [
        part for unit in units for part in fit(unit, lambda one: len(tokenize(tiny.tokenizer(), [one.text])[0]) <= 12)
    ]
    assert "".join("".join(part.text for part in parts).split()) == "".join(text.split())
    assert all(text[part.start : part.end] == part.text for part in parts)
    assert all(2 < len(tokens) <= 12 for tokens in tokenize(tiny.tokenizer(), [part.text for part in parts]))


def test_sentences_end_where_a_reader_would_say():
    sentences = ["Dr. J. Smith paid $3.50, e.g. for tea.", '"Why?"', "It was cheap (very).", "2 more came."]
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Marie Curie discovered radium in 1898.", "en"),
        ("Mimikatz dumps LSASS memory via sekurlsa.", "en"),
        ("Le Danube se jette dans la mer Noire.", "fr"),
        ("El río desemboca en el mar Negro.", "es"),
        ("Дунай впадает в Чёрное море.", "ru"),
        ("ドナウ川は黒海に注ぎます。", "ja"),
    ],
)
def test_languages(text, language):
    assert language_of(text) == language
