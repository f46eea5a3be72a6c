from playwright.sync_api import expect

from tiebreak.simulator import Action


def decisions(job):
    return {row.item: row.answer for row in job.verdicts(decided_by="human")}


def test_the_queue_is_cleared_from_the_keyboard_alone(page, press, run_questions):
    doubtful = "1 | 2 | 3"
    job = run_questions(f"a: {doubtful}", "b: 1", *(f"{name}: {doubtful}" for name in "cde"))
    title = page.locator("h1 bdi")
    page.goto(f"/jobs/{job.id}")

    press("r")
    expect(page.locator(".notice:visible")).to_contain_text("the resolver backed neither solver")
    press("a")
    expect(title).to_have_text("q3")
    press("j")
    page.keyboard.type("nasked a friend\n")
    press("2")
    page.keyboard.type("ea jar")
    press("Enter")
    expect(page.locator("main")).to_contain_text("Still to review: 1 item.")
    press("r")
    press("1")
    expect(page.locator("h1")).to_have_text("Nothing needs review")

    assert decisions(job) == {"q1": "3", "q3": "1", "q4": "2", "q5": "a jar"}
    assert job.trail("q4").row.note == "asked a friend"
    assert not any(row.sampled for row in job.verdicts())
    press("z")
    press("2")
    assert [past.verdict.answer for past in job.trail("q3").history] == ["3", "1", "2"]


def test_the_sample_follows_the_draw_and_marks_only_what_was_drawn(page, press, run_questions):
    job = run_questions("a: 1", "b: 1", "c: 1")
    drawn = job.next_in_sample().row
    other = drawn.position % 3 + 1

    page.goto(f"/jobs/{job.id}/items/{other}?queue=sample")
    press("a")
    expect(page.locator("h1 bdi")).to_have_text(drawn.item)
    assert not job.trail_at(other).row.sampled
    for _ in range(3):
        press("a")

    expect(page.locator("h1")).to_have_text("Nothing is left to sample")
    assert [row.sampled for row in job.verdicts()] == [True] * 3


def test_a_disputed_field_is_settled_and_the_others_stand(page, press, client, provider):
    def script(asked):
        days = "45" if asked.task == "resolve" else "60" if "haiku" in asked.model else "30"
        answers = {
            "law": {"answer": "English", "confidence": 0.9, "quote": "<b>English</b> law"},
            "days": {"answer": days, "confidence": 0.9},
        }
        lists = dict.fromkeys(("key_steps", "rejected_approaches", "potential_errors"), ())
        return Action(reply={"answers": answers, "interpretation": "", "rationale": "", **lists})

    provider.script = script
    job = client.submit(
        ["Under <b>English</b> law, give notice."],
        fields=[{"name": "law", "quote": True}, {"name": "days", "type": "number"}],
        roles={"solver_b": "claude-haiku-4-5"},
    )
    job.wait(timeout=60)
    page.goto(f"/jobs/{job.id}/review")

    expect(page.locator("mark")).to_have_text("<b>English</b> law")
    expect(page.locator(".disputed h2")).to_have_text("Days")
    page.keyboard.press("2")
    expect(page.get_by_label("Days")).to_have_value("60")
    press("a")

    fields = job.trail("1").row.fields
    assert (fields["days"]["answer"], fields["law"]["answer"]) == ("60", "English")
    assert fields["law"]["quote"] == "<b>English</b> law"
    page.goto(f"/jobs/{job.id}?field=days&answer=60")
    expect(page.locator(".result")).to_have_text("Days 60")


def test_nothing_is_decided_by_accident(page, press, run_questions):
    job = run_questions("a: two\nlines", "b: 1")
    page.goto(f"/jobs/{job.id}/items/1")

    page.locator("body").dispatch_event("keydown", {"key": "a", "repeat": True})
    page.keyboard.press("Control+a")
    page.keyboard.type("?a")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.get_by_role("button", name="Keys").click()
    page.get_by_label("Use single-key shortcuts").check()
    page.keyboard.press("Escape")
    page.keyboard.type("nkeep this\ne")
    press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Give an answer")
    expect(page.get_by_label("Note")).to_have_value("keep this")
    assert decisions(job) == {}

    press("a")
    job.decide("q2", answer="a colleague's")
    press("a")
    expect(page.get_by_role("alert")).to_contain_text("verdict changed")
    assert decisions(job) == {"q1": "two\nlines", "q2": "a colleague's"}
