from datetime import date

from whyforget import Study


def test_a_what_if_follows_the_user_and_the_date_moves_the_store(visit):
    page = visit("/?store=priya&cap=10").unfold("Adjust").press("Pin it")
    assert "climbs back from evicted to kept" in page.text
    assert "Went out: 1 memory" in page.text
    assert not page.press("Undo").part("clear-what-ifs")
    page.press("Pin it")
    assert "as_of=now" in page.go_to("choose").section("Time").choose("Show the store as of", "Now").address
    assert "What-ifs are left out here" in page.go_to("audit").text
    assert not page.press("1 what-if · Clear").part("clear-what-ifs")


def test_the_bar_and_the_date_slider_follow_each_other(visit):
    page = visit("/choose?section=Time&as_of=2026-01-01").set("As-of date", date(2026, 1, 2))
    assert "On 2 Jan 2026" in page.part("tiers-on")
    assert "As of 2 Jan 2026" in page.part("as-of")
    assert "as_of=2026-01-02" in page.address
    assert "2 Jan 2026" not in page.choose("Show the store as of", "Latest").part("tiers-on")
    assert page.control("Reset the date").disabled


def test_the_date_slider_works_in_the_tour_which_has_no_bar(visit):
    page = visit().press("Tour").go_to("choose").section("Time")
    assert "as_of=" in page.set("As-of date", date(2026, 1, 2)).address
    assert "as_of=" not in page.press("Reset the date").address


def test_time_opens_with_the_forecast_and_answer_with_the_cap_alone(visit):
    page = visit("/choose?cap=30")
    study = Study.open("priya", cap=30)
    assert page.headline == study.benefit().headline
    assert study.choose_cap().sentence in " ".join(page.text.split())
    assert "17 memories" in page.text
    assert "At a cap of 30 memories the exam first fails in 34 days" in page.section("Time").headline
    assert "Use a cap" not in page.text
