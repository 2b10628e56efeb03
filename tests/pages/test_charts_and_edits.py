"""What only a page shows of the engine: its charts, the verdict on all users, and edits of the exam."""

import json
import re
from decimal import Decimal

import pytest

from builders import jsonl, memory


@pytest.fixture
def page_of(serve, visit, tmp_path):
    def opened(address, records, *options, questions=()):
        (store := tmp_path / "store.jsonl").write_text(jsonl(records))
        (exam := tmp_path / "exam.json").write_text(json.dumps(questions))
        serve(store, "--no-infer", *(["--exam", exam] if questions else []), *options)
        return visit(address)

    return opened


def chart(page, key):
    return json.loads(page.chart(key))


def test_lifespan_curves_halve_owe_nothing_to_the_store_and_keep_text_as_text(page_of):
    loud = memory("a", 3, type="<i>x", content="<i>hello", explicit=True, pinned=True, access_count=9)
    records = [loud, {"content": "No date"}, *(memory(f"m{age}", age) for age in range(316))]
    settings = ("--set", 'half_life_days={"<i>x"=7}', "--set", "protect.types=[status]")
    page = page_of("/policies?section=Lifespans", records, *settings)
    for drawn in (str(chart(page, key)) for key in ("lifespans", "salience by type")):
        assert ("&lt;i&gt;x" in drawn, "<i>" in drawn) == (True, False)
    traces = chart(page, "lifespans")["data"]
    lines = {
        name: trace for trace in traces if trace["mode"] == "lines" for name in trace["text"].split(", ")
    }
    halving = lines["&lt;i&gt;x"]
    assert halving["y"] == pytest.approx([0.5 ** (1 + age / 7) for age in halving["x"]], abs=1e-6)
    assert set(lines["status"]["y"]) == {0.5}
    assert sum(len(trace["x"]) for trace in traces if trace["mode"] == "markers") == 80


def test_plotly_is_told_that_two_charts_are_the_same_only_if_they_are(visit):
    page = visit("/policies?store=priya&section=Lifespans")
    first, again = (chart(each, "lifespans")["layout"]["datarevision"] for each in (page, page.run()))
    assert (
        first
        == again
        != chart(page.set("One half-life for all", True), "lifespans")["layout"]["datarevision"]
    )


@pytest.mark.parametrize(("as_of", "said"), [("latest", False), ("latest-per-scope", True)])
def test_the_forecast_says_when_users_count_from_dates_of_their_own(page_of, as_of, said):
    records = [memory("a", 90, scope="ana"), memory("b", scope="bo")]
    layout = chart(page_of("/choose?section=Time", records, "--as-of", as_of), "forecast")["layout"]
    assert ("from their own" in str(layout["xaxis"])) == said
    assert "datarevision" not in layout  # it finds its own range, so it must be drawn again


def test_the_waterfall_adds_up_as_it_is_shown(visit):
    sent = visit("/?store=priya&cap=10&policy=informative").sent.decode(errors="ignore")
    table = re.search(r'<table class="wf-waterfall">.*?</table>', sent)[0]
    *steps, strength = (
        Decimal(each.replace("−", "-")) for each in re.findall(r"<td>([+−]?[\d.]+)</td>", table)
    )
    assert (len(steps) > 1, sum(steps)) == (True, strength)


def test_the_verdict_on_all_users_counts_the_dormant_and_the_faded_apart(page_of):
    sizes = {("new", 0): 3, ("gone", 91): 4, ("faded", 900): 1} | {(user, 0): 1 for user in "abcdefg"}
    records = [memory(f"m{n}", age, scope=user) for (user, age), size in sizes.items() for n in range(size)]
    page = page_of("/?cap=2", records, "--fade")
    assert page.headline == "A cap of 2 memories binds for 2 of 10 users: 1 of 8 active, 1 of 2 dormant."
    assert "3 memories evicted · 1 faded, whatever the cap" in page.text


def test_a_user_opens_on_the_memory_that_the_headline_blames(page_of, visit):
    nuts = memory("nuts", 9, scope="ana", content="Allergic to nuts")
    records = [
        nuts,
        *(memory(id, age, scope=user) for user in ["ana", *"bcdefghijk"] for age, id in enumerate("abc")),
    ]
    page = page_of("/?cap=1", records, questions=[{"id": "x", "scope": "b", "needs": ["c"]}])
    assert page.headline == "At 1, 1 of 1 question fails, and 1 safety fact is lost."
    for user, blamed in (("ana", "“Allergic to nuts”"), ("b", "“Fact c”")):
        page = visit(f"/?cap=1&scope={user}")
        assert blamed in page.headline
        assert blamed in page.text.splitlines()


def test_a_rule_counts_its_losses_and_a_starter_is_offered_once(page_of):
    ages = {"ana": 5, "bo": 5, "cy": 2000}
    records = [memory("a", age, scope=user, content="Nut allergy") for user, age in ages.items()]
    records += [memory("b", scope=user) for user in ages]
    diet = {"id": "diet", "needs": "b"}
    page = page_of("/choose?section=Exam&cap=1", records[:1] + records[3:4], questions=[diet])
    page.choose("exam-way", "Must-keep rules").press("Add the starter rules")
    assert {"allergy", "medication", "diet-2"} <= set(page.text.splitlines())
    assert "Add the starter rules" not in page.text
    page = page_of("/choose?section=Exam&cap=1", records, "--fade").choose("exam-way", "Must-keep rules")
    assert (
        "Matches 3 memories for 3 users; a cap of 1 memory loses one for 2 users."
        " Apart from that, 1 has faded for 1 user: no cap helps."
    ) in page.text


def test_the_draw_offers_each_live_memory_once_whatever_the_policy(page_of, visit):
    records = [*(memory(f"m{n}", 900 - n * 300) for n in range(3)), memory("x", superseded_by="m0")]
    page, drawn = page_of("/choose?section=Exam", records).choose("exam-way", "Random draw"), []
    for answer in ("Needed", "Not needed", "Needed"):
        drawn.append(page.part("drawn"))
        page.press(answer)
    assert sorted(drawn) == ["Fact m0", "Fact m1", "Fact m2"]
    assert ("Fact" in page.part("drawn"), "2 drawn or logged" in page.text) == (False, True)
    other = visit("/choose?section=Exam&policy=file-order").choose("exam-way", "Random draw")
    assert other.part("drawn") == drawn[0]


def test_a_mark_replaces_the_last_and_an_import_adds_nothing_twice(page_of, tmp_path):
    page = page_of("/choose?section=Exam", [memory("a"), memory("b")], questions=[{"id": "q", "needs": "a"}])
    page.choose("exam-way", "Mark a memory").set("Find the memory", "b")
    for mark in ("Must-keep", "Must-forget"):
        assert "2 questions" in page.choose(page.offering(mark), mark).part("exam-summary")
    page.choose("exam-way", "Import a file or log")
    for name in ("once.json", "twice.json"):
        (tmp_path / name).write_text(json.dumps([{"id": "q", "needs": "b"}]))
        assert "3 questions" in page.upload("Exam to import", tmp_path / name).part("exam-summary")


def test_a_corrected_estimate_changes_the_backtest(page_of, tmp_path):
    records = [memory("tea", 9, content="Jasmine tea"), memory("bike", 8, content="Red bike")]
    (log := tmp_path / "log.csv").write_text("time,question\n2026-07-01,Which tea?\n")
    page = page_of("/choose?section=Backtest&cap=1&policy=recency", records, "--log", log)
    assert "The simulated misses" in page.text
    assert "The simulated misses" not in page.choose("It needed another", "Red bike").text


def test_a_what_if_that_displaces_nobody_says_so(page_of):
    records = [memory("new"), memory("older", 10), memory("outage", 14, type="status", explicit=True)]
    page = page_of("/?cap=2", records, "--fade").unfold("Adjust").press("Use it")
    assert "Nobody is displaced." in page.text
