"""Every `cbqg` command and Python snippet in the README and the manual runs, with a tiny model for bart-base."""

import csv
import re
import shlex
import shutil
import sys
from pathlib import Path

import hub_server
import openpyxl
import tiny
from test_wikicqa import write_pages

PAGES = [tiny.ROOT / "README.md", *sorted((tiny.ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_snippets_run(tmp_path, memoriser, hub, python):
    hub.add("models/facebook/bart-base", {path.name: path.read_bytes() for path in memoriser.iterdir()})
    files = tmp_path / "files"
    shutil.copytree(tiny.ROOT / "examples", files / "examples")
    (files / "manuals").mkdir()
    for name in "notes.txt", "manuals/a.md":
        (files / name).write_text("The Danube flows into the Black Sea.\n\nMarie Curie discovered radium in 1898.")
    (files / "corpus.txt").write_text("The worm infects the router.\n\n" * 5)
    (files / "chunks.jsonl").write_text('{"id": 1, "text": "The Danube flows into the Black Sea."}')
    shutil.copy(tiny.FAQ, files)
    book = openpyxl.Workbook()
    for row in csv.reader(tiny.FAQ.read_text().splitlines()):
        book.active.append(row)
    book.save(files / "faq.xlsx")
    write_pages(files / "pages", 12)
    settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "hub")}
    settings |= {"HF_TOKEN": hub_server.TOKEN, "HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
    printed = python(__file__, files, memoriser, settings=settings).stdout
    commands = [line for page in PAGES for line in page.read_text().splitlines() if is_command(line)]
    assert printed.count("RAN ") == len(commands) > 20


def test_links_lead_somewhere():
    for page in [*PAGES, tiny.ROOT / "examples" / "README.md", tiny.ROOT / "model_cards" / "default.md"]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def is_command(line):
    """Those on the real data sets only give the method of a figure."""
    return line.startswith("cbqg ") and "../shared" not in line


def run_pages(files, model):
    import contextlib
    import webbrowser

    import gradio

    from cbqg_cli.main import app
    from hf_cbqg import packaged
    from hf_cbqg.evaluation.studies import CRITERIA, SYSTEMS, Study

    packaged.adapt, packaged.BASE_REVISION = (lambda _: None), "main"
    gradio.Blocks.block_thread, webbrowser.open = gradio.Blocks.close, lambda _: None
    for page in PAGES:
        folder = shutil.copytree(files, files.with_name(f"page-{page.stem}"))
        with contextlib.chdir(folder):
            for language, code in BLOCK.findall(page.read_text()):
                for line in [code] if language == "python" else filter(is_command, code.splitlines()):
                    if "--output my-model" in line:
                        shutil.rmtree("my-model", ignore_errors=True)
                    elif not Path("my-model").exists():
                        shutil.copytree(model, "my-model")
                    if language == "python":
                        exec(line, {})
                        continue
                    words = shlex.split(line, comments=True)[1:]
                    if words[0] == "ratings":
                        Study(words[1]).rate("A", 0, dict.fromkeys(SYSTEMS, dict.fromkeys(CRITERIA, 3)))
                    assert not app(
                        [*words, "--max-steps", "1"] if words[0] == "train" else words, standalone_mode=False
                    )
                    print("RAN", line)


if __name__ == "__main__":
    run_pages(Path(sys.argv[1]), sys.argv[2])
