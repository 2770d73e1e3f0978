"""Decisions and ratings, and the page in a real browser."""

import contextlib
import dataclasses
import json
import shutil
import time
import urllib.error
import urllib.request

import pytest
from conftest import MEMORISED
from playwright.sync_api import expect, sync_playwright

import hf_cbqg
from hf_cbqg import CBQGError, Question
from hf_cbqg.evaluation.studies import CRITERIA, Study
from hf_cbqg.jobs.decisions import Review
from hf_cbqg.jobs.outputs import FORMATS, open_output
from hf_cbqg.ui.page import serve

HOSTILE = '<img src=x onerror="document.title=1"> ${document.title=1} {{1}} **bold**'
expect.set_options(timeout=30_000)


@pytest.fixture
def results(tmp_path):
    def question(number):
        text, answer = f"Question {number} {HOSTILE}?", f"=Answer {number} {HOSTILE}"
        return Question(
            f"q{number}", f"p{number}", text, answer, HOSTILE, 0, 9, None, HOSTILE, "neural", None, number / 10_000
        )

    (tmp_path / "r.jsonl").write_text("".join(question(number).to_json() + "\n" for number in range(10_000)))
    return tmp_path / "r.jsonl"


@pytest.fixture
def rated(tmp_path, memoriser, base):
    pairs = [pair | {"question": f"{pair['question']} {HOSTILE}"} for pair in MEMORISED]
    return hf_cbqg.study(pairs, tmp_path / "study", model=memoriser, against=base, items=2, split="all")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@contextlib.contextmanager
def opened(browser, file, model=None):
    server, address = serve(file, model, None, None, False)
    page, elsewhere = browser.new_page(), []
    page.route(
        lambda url: not url.startswith(address), lambda route: elsewhere.append(route.request.url) or route.abort()
    )
    try:
        page.goto(address)
        yield page
        assert address.startswith("http://127.0.0.1:")
        assert not elsewhere
        expect(page).to_have_title("cbqg")
        assert not page.locator(".card img, .card strong").count()
    finally:
        page.close()
        server.close(verbose=False)


def test_decisions_survive_a_line_cut_short_and_export_in_every_format(results):
    before, review = results.read_bytes(), Review(results)
    first, second, third = review.questions[:3]
    review.decide(first, "accepted", " Edited?\n")
    review.decide(second, "accepted")
    with results.with_name("r.jsonl.decisions").open("a") as file:
        file.write('{"format_version": 1, "id": "q')
    review.decide(second, "rejected")
    review.decide(third, "accepted")
    for format in FORMATS:
        output, count = Review(results).export(format)
        assert (count, [pair["question"] for pair in hf_cbqg.show(output)]) == (2, ["Edited?", third.question])
    for name in "r-kept-1.csv", "r-kept-1.parquet":
        assert Review(results.with_name(name)).questions == [dataclasses.replace(first, question="Edited?"), third]
    assert review.export("jsonl", with_undecided=True) == (results.with_name("r-kept-3.jsonl"), 9_999)
    assert results.read_bytes() == before


@pytest.mark.parametrize("content", ["", '{"question": "Why?", "answer": "So."}', '{"text": "No."}'])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.jsonl").write_text(content)
    with pytest.raises(CBQGError, match="that `cbqg generate` wrote"):
        Review(tmp_path / "a.jsonl")


def test_the_report_of_a_study(rated):
    study = Study(rated)
    assert sorted(item["order"][0] for item in study.items) == ["against", "model"]
    for rater, item, ours, theirs in (
        ("Ann", 0, 1, 1),
        ("ann ", 0, 5, 3),
        ("Bo", 0, 4, 3),
        ("Ann", 1, 2, 2),
        ("Bo", 1, 1, 1),
    ):
        study.rate(rater, item, {"model": dict.fromkeys(CRITERIA, ours), "against": dict.fromkeys(CRITERIA, theirs)})
    report = hf_cbqg.ratings(rated)
    assert (report["raters"], report["items"]) == (2, 2)
    # Three of the four questions have scores 1 apart, and the eight scores have a sum of squared deviations of 13.875.
    alpha = 1 - (3 / 4) / (2 * 13.875 / 7)
    expected = {"model": 3, "against": 2.25, "model_higher": 50, "against_higher": 0, "tied": 50, "agreement": alpha}
    assert report["fluency"] == pytest.approx(expected, abs=1e-3)


def test_reviewing_from_the_keyboard(browser, results):
    with opened(browser, results) as page:
        status, current = page.locator("#questions .notice"), page.locator(".card.current .question")
        expect(current).to_have_text(f"Question 0 {HOSTILE}?")
        expect(page.locator(".card")).to_have_count(20)
        for key in "arja":
            page.keyboard.press(key)
        expect(status).to_contain_text("question 5 of 10,000, page 1 of 500. 2 accepted, 1 rejected")
        page.keyboard.press("e")
        page.keyboard.press("Control+a")
        page.keyboard.type("Are rare words a jar?")
        page.keyboard.press("Enter")
        expect(status).to_contain_text("3 accepted")
        page.keyboard.press("n")
        expect(current).to_contain_text("Question 25 ")
        page.locator(".card").first.click()
        expect(current).to_contain_text("Question 20 ")
        page.get_by_label("Order").click()
        page.get_by_role("option", name="highest score first").click()
        page.get_by_label("Score to").fill("0.5")
        expect(current).to_contain_text("Question 5000 ")
        page.get_by_role("button", name="Export what was kept").click()
        expect(page.locator("#exported")).to_contain_text("Wrote 3 questions")
        with pytest.raises(urllib.error.HTTPError, match="400"):
            urllib.request.urlopen(urllib.request.Request(page.url, headers={"Host": "rebound.example"}))
    kept = [json.loads(line) for line in results.with_name("r-kept-1.jsonl").read_text().splitlines()]
    assert [one["id"] for one in kept] == ["q0", "q3", "q4"]
    assert [one["question"] for one in kept[1:]] == [f"Question 3 {HOSTILE}?", "Are rare words a jar?"]


def test_keys_count_in_order_after_a_slow_request_and_a_failed_one(browser, results):
    with opened(browser, results) as page:
        status, actions, held = page.locator("#questions .notice"), "**/gradio_api/run/**", []
        expect(status).to_contain_text("question 1 of")
        page.route(actions, lambda route: held.append(route), times=1)
        with page.expect_request(actions):
            for key in "arja":
                page.keyboard.press(key)
        page.wait_for_timeout(1000)  # Time for later requests to overtake the first.
        held[0].continue_()
        expect(status).to_contain_text("question 5 of")
        review = Review(results)
        assert list(map(review.decision, review.questions[:4])) == ["accepted", "rejected", "undecided", "accepted"]
        page.route(actions, lambda route: route.fulfill(status=500, json={"error": "Failed."}), times=1)
        for key in "nk":
            page.keyboard.press(key)
        expect(status).to_contain_text("question 4 of")


def test_two_tabs_that_export_together_get_a_file_each(browser, results, monkeypatch):
    def open_slowly(*args):
        time.sleep(1)  # Time for the other tab to choose the same name.
        return open_output(*args)

    monkeypatch.setattr("hf_cbqg.jobs.decisions.open_output", open_slowly)
    with opened(browser, results) as page, browser.new_page() as other:
        other.goto(page.url)
        for tab in page, other:
            tab.get_by_label("Keep the undecided too").check()
        for tab in page, other:
            tab.get_by_role("button", name="Export what was kept").click()
        for tab in page, other:
            expect(tab.locator("#exported")).to_contain_text("Wrote 10,000 questions")
    assert sorted(path.name for path in results.parent.glob("r-kept-*")) == ["r-kept-1.jsonl", "r-kept-2.jsonl"]


def test_trying_text_and_a_file(browser, tmp_path, memoriser):
    with opened(browser, None, memoriser) as page:
        ask, tried = page.get_by_role("button", name="Ask"), page.locator("#tried")
        ask.click()
        expect(tried).to_contain_text("no passage to ask about")
        page.locator("#text textarea").fill(MEMORISED[1]["answer"])
        ask.click()
        expect(tried.locator(".question")).to_have_text(MEMORISED[1]["question"])
        page.locator("#text textarea").fill("")
        (tmp_path / "a.txt").write_text(f"Bill Gates founded Microsoft in 1975. So {HOSTILE}.")
        page.locator("input[type=file]").set_input_files(tmp_path / "a.txt")
        expect(page.locator(".file-preview")).to_contain_text(".txt")
        page.get_by_label("syntactic").check()
        ask.click()
        expect(tried.locator("mark").first).to_have_text("in 1975")
        expect(tried).to_contain_text(HOSTILE)


def test_rating_is_blind_and_resumes(browser, rated):
    with opened(browser, rated) as page:
        save = page.get_by_role("button", name="Save and go on")
        for number in 1, 2:
            page.locator("#rater input, #rater textarea").fill("Ann")
            page.get_by_role("button", name="Start or go on").click()
            expect(page.locator("#item")).to_contain_text(f"Item {number} of 2")
            expect(page.locator("#item")).to_contain_text(HOSTILE)
            assert "memoriser" not in page.locator("body").inner_text()
            save.click()
            expect(page.locator("#problem")).to_contain_text("all six")
            for letter in "AB":
                knows = page.locator(f"#question-{letter} .question").text_content() in [
                    p["question"] for p in MEMORISED
                ]
                for criterion in CRITERIA:
                    page.locator("fieldset", has_text=f"{criterion} of {letter}").get_by_label(
                        "5" if knows else "2"
                    ).check()
            save.click()
            expect(page.locator("#item")).not_to_contain_text(f"Item {number} of 2")
            page.reload()
    assert hf_cbqg.ratings(rated)["correctness"].items() >= {"model": 5, "against": 2, "agreement": None}.items()
