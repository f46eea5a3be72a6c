import threading

import pytest
from playwright.sync_api import expect

from tiebreak.simulator import Action

MARKUP = "</textarea></title>\"'><img src=x data-injected><script data-injected></script>{{7*7}}"


def assert_markup_is_text(page, least):
    assert page.locator("[data-injected]").count() == 0
    assert page.locator("main").text_content().count(MARKUP) >= least
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_in_a_question_its_id_its_metadata_and_the_replies_stays_text(
    page, press, run_questions
):
    question = f"{MARKUP}: {MARKUP} | b | {MARKUP}"
    item = {"id": MARKUP, "question": question, "context": MARKUP, MARKUP: MARKUP}
    job = run_questions(item, name=MARKUP, instruction=MARKUP)
    job.decide(MARKUP, note=MARKUP)

    page.goto("/")
    assert_markup_is_text(page, 1)
    page.goto(f"/jobs/{job.id}")
    page.get_by_label("Search").fill(MARKUP)
    press("Enter")
    assert_markup_is_text(page, 3)
    expect(page.get_by_label("Search")).to_have_value(MARKUP)
    page.keyboard.press("j")
    press("Enter")
    assert_markup_is_text(page, 12)
    press("1")
    assert job.trail(MARKUP).history[-1].verdict.answer == MARKUP
    assert len(job.trail(MARKUP).history) == 3


def test_solvers_stand_side_by_side_above_the_resolvers_reasons(page, run_questions):
    page.goto(f"/jobs/{run_questions('sum: 41 | 42 | 42').id}/items/1")

    first, second, resolver = page.locator(".opinion").all()
    assert first.bounding_box()["y"] == second.bounding_box()["y"] < resolver.bounding_box()["y"]
    expect(first).to_contain_text("Read as 41")
    expect(first).not_to_contain_text("Upheld")
    expect(second).to_contain_text("Upheld")
    expect(resolver).to_contain_text("Because 42")
    expect(page.locator(".mode-banner")).to_have_count(0)


def test_an_outputs_flags_are_highlighted_and_a_person_can_overrule_them(
    page, press, client, provider
):
    def script(asked):
        if asked.task == "adjudicate":
            issue = {"description": MARKUP, "dimension": "logic", "severity": "high"}
            ruling = {"confirmed_issues": [issue | {"flags": ["F1"]}], "quality_score": 30}
            dismissed = [{"flag": flag, "reason": f"Pedantic {MARKUP}"} for flag in ("F2", "F3")]
            return Action(reply=ruling | {"dismissed_flags": dismissed, "confidence": 0.9})
        quotes = [MARKUP, "it's fine", "invented"] if "the logic critic" in asked.system else []
        flags = [{"description": MARKUP, "quote": q, "severity": "low"} for q in quotes]
        return Action(reply={"flags": flags, "score": 50, "confidence": 0.8})

    provider.script, output = script, f"Look: {MARKUP}\n\n  and it’s fine now."
    job = client.submit([{"prompt": MARKUP, "output": output}])
    job.wait(timeout=60)
    page.goto(f"/jobs/{job.id}?passed=false&severity=high&dimension=logic")
    page.locator(".row-link").click()

    expect(page.locator("mark.confirmed")).to_have_text(MARKUP)
    expect(page.locator("mark.dismissed")).to_have_text("it’s fine")
    assert page.locator(".text:has(mark)").text_content() == output
    expect(page.locator("#dismissed")).to_contain_text("Why it was dismissed: Pedantic")
    expect(page.get_by_text("These words are not in the output.")).to_have_count(1)
    page.get_by_role("link", name="it's fine").click()
    expect(page.locator(":target + mark")).to_have_text("it’s fine")
    assert_markup_is_text(page, 8)

    press("p")
    press("z")
    expect(page.locator("#confirmed h2")).to_contain_text("overruled by a person")
    assert [past.verdict.passed for past in job.trail("1").history] == [False, True]


def test_progress_is_live_and_the_controls_work(page, client, provider):
    released = threading.Event()
    provider.script = lambda asked: Action(refusal="cyber", until=released)
    job = client.submit(["a", "b"], strategy="single", max_cost=5)
    page.goto(f"/jobs/{job.id}")

    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Cap in dollars").fill("7.5")
    with page.expect_navigation():
        page.get_by_role("button", name="Resume").click()
    expect(page.locator("#summary")).to_contain_text("of a $7.50 cap")
    page.get_by_label("Search").fill("half typed")
    released.set()

    expect(page.locator("h1")).to_contain_text("Done")
    expect(page.locator(".verdicts .pill")).to_have_text(["Failed", "Failed"])
    expect(page.get_by_label("Search")).to_have_value("half typed")
    provider.script = None
    page.get_by_role("button", name="Retry failed calls").click()
    expect(page.locator(".verdicts .pill")).to_have_text(["Decided", "Decided"])

    with page.expect_download() as saved:
        page.get_by_role("link", name="CSV").click()
    assert len(saved.value.path().read_text().splitlines()) == 3
    for answer in ("dismiss", "accept"):
        assert job.status().state == "done"
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        page.get_by_role("button", name="Delete").click()
    page.wait_for_url("/")
    assert job.id not in [other.id for other in client.jobs()]


def test_filters_charts_and_paging_lead_to_the_right_rows(page, press, run_questions):
    job = run_questions("odd: 1 | 2 | 2", *(f"{n}: 1" for n in range(52)))
    rows = page.locator(".row-link")
    page.goto(f"/jobs/{job.id}")

    with page.expect_navigation():
        page.get_by_label("Any decider").select_option("agreement")
    press("]")
    expect(rows).to_have_text(["q52", "q53"])
    page.keyboard.type("jjk")
    press("Enter")
    press("u")
    expect(page.get_by_role("link", name="q52")).to_be_focused()
    press("[")
    expect(rows).to_have_text([f"q{n}" for n in range(2, 52)])
    expect(page.get_by_role("link", name="Previous")).to_have_count(0)

    page.get_by_role("link", name="1 verdict from 0.9 to 1.0").click()
    expect(rows).to_have_text(["q1"])
    page.get_by_role("link", name="Failed", exact=True).click()
    expect(page.locator("#rows")).to_contain_text("Nothing matches")


@pytest.mark.parametrize(
    ("options", "shows"),
    [
        ({"strategy": "vote", "simulate": True}, "Solver B"),
        ({"strategy": "relay", "simulate": True, "choices": ["x", "y"]}, "Round 2"),
        ({"strategy": "gated", "simulate": True, "quote": True}, "<mark"),
        ({"strategy": "single-critic", "simulate": True, "output": "question"}, "/ 100"),
        ({"replay": True}, "recorded answer"),
    ],
    ids=lambda value: value.get("strategy", "replay") if isinstance(value, dict) else "",
)
def test_every_page_of_a_job_that_is_not_live_says_so(api, client, options, shows):
    samples = [{"answer": "recorded answer"}, {"answer": None}, {"answer": "4"}]
    items = [{"question": "What is two and two?", "samples": samples}, {"question": ""}]
    job = client.submit(items, skip_invalid=True, **options)
    mode, url = job.wait(timeout=60).mode, f"/jobs/{job.id}"

    for path in ("", "/items/1", "/items/2", "/review", "/sample", "/browse?after=2"):
        assert f"{mode.title()}: the replies" in api.get(url + path, follow_redirects=True).text
    assert shows in api.get(f"{url}/items/1").text
    assert f'"tag mode">{mode.title()}' in api.get("/").text.split(job.id)[2]
    assert mode in api.get(f"{url}/export").headers["content-disposition"]


def test_pages_with_nothing_to_show_say_what_comes_next(idle_api, idle_client):
    assert "--simulate" in idle_api.get("/").text
    for item in ({"question": "q"}, {"output": "o"}):
        url = f"/jobs/{idle_client.submit([item]).id}"
        assert "No verdicts yet" in idle_api.get(url).text
        assert f"{url}/items/1" in idle_api.get(f"{url}?status=pending").text
        assert "once the models have" in idle_api.get(f"{url}/items/1").text
        assert idle_api.get(f"{url}/items/2").status_code == 404
