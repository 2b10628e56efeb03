import re
from itertools import combinations

from playwright.sync_api import expect

from builders import jsonl, memory


def mark(tab, words):
    return tab.page.get_by_role("figure", name="Memory map").get_by_role("option", name=words)


def test_a_click_or_the_keys_explain_a_memory_and_draw_its_trail(at):
    tab = at("/")
    mark(tab, "Weekly report").click()
    expect(tab.part("why")).to_contain_text("Weekly report")
    expect(tab.page.locator(".future")).to_have_attribute("points", re.compile(r"(\S+ ){3}"))
    marks = tab.settle().page.get_by_role("listbox", name="Memories")
    marks.press("End")
    weakest = tab.page.locator(".marks .mark").last.get_attribute("title")
    expect(tab.page.locator(".cut")).to_contain_text(weakest)
    marks.press("Enter")
    expect(tab.part("why")).to_contain_text(weakest)
    tab.settle().page.locator(".marks .faded").first.click()
    expect(tab.part("why")).to_contain_text("under the floor of 0.400")
    tab.choose("Memory to explain", "Brightwater")
    expect(tab.part("why")).to_contain_text("Superseded by “Priya works at Halden")


def test_a_weight_moves_the_same_mark_and_reduced_motion_does_not_slide(at):
    tab = at("/")
    tab.page.emulate_media(reduced_motion="reduce")
    meat = mark(tab, "Priya does not eat meat").element_handle()
    before = meat.bounding_box()["y"]
    tab.adjust().drag("Weight of base", 0.8)
    tab.release()
    assert meat.bounding_box()["y"] < before - 30
    assert meat.evaluate("(mark) => getComputedStyle(mark).transitionDuration").startswith("0s")
    tab.page.emulate_media(reduced_motion="no-preference")


def test_play_runs_through_time_and_latest_comes_back(at):
    tab = at("/")
    tab.page.get_by_role("button", name="Play").click()
    expect(tab.page).to_have_url(re.compile("as_of=2025-0[4-9]"))
    tab.press("Pause")
    assert 0 < tab.page.locator(".marks .mark").count() < 26
    tab.page.get_by_role("button", name="Latest", exact=True).click()
    expect(tab.page.locator(".marks .mark")).to_have_count(26)
    expect(tab.page).not_to_have_url(re.compile("as_of"))


def test_a_large_store_without_dates_shows_density_and_no_clock(at, tmp_path):
    path = tmp_path / "large.jsonl"
    rows = [memory(f"m{n}", access_count=n % 5) | {"created_at": None} for n in range(1600)]
    path.write_text(jsonl(rows))
    tab = at("/")
    tab.upload("Store files", path).press("Looks right")
    expect(tab.page.get_by_text("Density of 1,600 memories")).to_be_visible()
    expect(tab.page.get_by_role("button", name="Play")).to_be_hidden()
    expect(tab.page.locator(".cell.kept")).to_have_count(0)
    tab.drag("Cap", 1920)
    expect(tab.page.locator(".cell.evicted, .cell.mixed")).to_have_count(0)


def test_the_longest_headline_stays_in_its_box(at):
    tab = at("/?unit=tokens&cap=280&weight=2")
    expect(tab.answer).to_contain_text("wrong memory first")
    assert tab.page.locator(".verdict").evaluate("(box) => box.scrollHeight <= box.clientHeight")


def test_the_name_of_the_cut_stays_in_the_plot_and_off_the_marks(at):
    tab = at("/?cap=1")
    name = tab.page.get_by_text("cut at 1 memory", exact=True).bounding_box()
    assert name["y"] >= tab.page.locator(".plot").bounding_box()["y"] - 8
    for each in tab.page.locator(".marks .mark").all():
        at = each.bounding_box()
        assert not (0 < at["x"] - name["x"] < name["width"] and 0 < at["y"] - name["y"] < name["height"])


CLASHES = """(plot) => {
  const boxes = (selector) => [...plot.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility({ visibilityProperty: true }))
    .map((each) => [each.title || each.textContent, each.getBoundingClientRect()]);
  const meet = (a, b) => a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom && b.top < a.bottom;
  const pairs = (some, others) => boxes(some).flatMap(([name, a]) => boxes(others)
    .filter(([other, b]) => meet(a, b) && (some !== others || name !== other))
    .map(([other]) => [name, other]));
  return [...pairs(".cut button", ".marks .mark"), ...pairs(".across", ".across")];
}"""


def test_labels_are_whole_and_off_the_marks_and_ticks_off_one_another(at):
    tab = at("/?cap=16")
    for width, height in ((1024, 768), (1280, 720)):
        tab.page.set_viewport_size({"width": width, "height": height})
        expect(tab.settle().page.locator(".hint")).to_contain_text("◆ Confirmed on 14 Dec 2025: age reset")
        expect(tab.page.locator(".resets")).to_have_text("◆")
        expect(tab.page.locator(".cut span")).to_contain_text(["does not eat meat", "given up fish"])
        assert tab.page.locator(".plot").evaluate(CLASHES) == []
        for words in tab.page.locator(".cut span").all():
            assert words.evaluate("(words) => words.scrollHeight < words.clientHeight + 8"), "cut short"


def test_marks_at_one_point_are_counted_and_clicks_go_through_them(at, tmp_path):
    texts = ["Ana plays the oboe", "Ana plays the harp", "Ana plays the tuba"]
    rows = [memory(f"m{n}", content=text, created_at="2026-01-01") for n, text in enumerate(texts)]
    (path := tmp_path / "pile.jsonl").write_text(jsonl([*rows, memory("new", created_at="2026-06-01")]))
    tab = at("/")
    tab.upload("Store files", path).press("Looks right")
    expect(tab.page.locator(".counts")).to_have_text("3")
    explained = set()
    for _ in texts:
        tab.page.locator(".marks .mark").last.click()
        explained.add(tab.settle().page.locator(".cut [aria-pressed=true]").inner_text())
    assert explained == set(texts)


def test_the_counts_of_a_crowded_map_do_not_run_together(at):
    counts = at("/?store=support-fleet&scope=amara").page.locator(".counts b")
    expect(counts.first).to_be_visible()
    for a, b in combinations([count.bounding_box() for count in counts.all()], 2):
        assert abs(a["x"] - b["x"]) > max(a["width"], b["width"]) or abs(a["y"] - b["y"]) > a["height"]


def test_play_stops_when_the_tour_turns_or_the_browser_goes_back(at):
    tab = at("/?cap=16")
    for leave in (tab.page.go_back, lambda: tab.press("Tour"), lambda: tab.page.keyboard.press("PageDown")):
        tab.page.get_by_role("button", name="Play").click()
        expect(tab.page).to_have_url(re.compile("as_of"))
        leave()
        expect(tab.settle().page.get_by_role("button", name="Play")).to_be_visible()
        expect(tab.page).not_to_have_url(re.compile("[?&]as_of"))
