import re

from playwright.sync_api import expect

from builders import jsonl, memory


def test_the_answer_the_marks_and_the_cut_follow_the_drag_and_fit_the_screen(at):
    tab = at("/")
    marker, line = tab.page.locator(".marker"), tab.page.locator(".cut-line")
    figure = tab.page.get_by_role("figure", name="Memory map")
    meat = figure.get_by_role("option", name="Priya does not eat meat")
    expect(tab.page.locator(".marks .mark")).to_have_count(26)
    expect(meat).to_have_accessible_name("Priya does not eat meat, safety fact: kept")
    assert line.bounding_box()["y"] > meat.bounding_box()["y"] + 6
    start = marker.bounding_box()["x"]
    tab.drag("Cap", 16)
    expect(meat).to_have_accessible_name(re.compile("evicted$"))
    expect(tab.page.locator(".marks .evicted")).to_have_count(2)
    assert line.bounding_box()["y"] < meat.bounding_box()["y"] + 6
    expect(tab.answer).to_contain_text("the diet question breaks: “Priya does not eat meat”")
    expect(tab.page.get_by_role("listitem", name="diet fails")).to_be_visible()
    expect(tab.page.get_by_role("button", name="Priya does not eat meat: evicted")).to_be_visible()
    assert marker.bounding_box()["x"] < start
    assert "cap=" not in tab.page.url, "the server has not been told yet"
    tab.release()
    expect(tab.page).to_have_url(re.compile("cap=16"))
    expect(tab.part("why")).to_contain_text("With 1 more use")
    expect(tab.part("moves")).to_contain_text("Went out: “Priya does not eat meat”")
    for part in (tab.answer, tab.slider("Cap"), tab.slider("Salience weight"), figure, tab.part("why")):
        expect(part).to_be_in_viewport(ratio=1)


def test_keys_and_typed_values_set_the_cap_and_reset_restores_it(at):
    tab = at("/")
    # Keys in a burst, and while the server is still answering the last ones.
    for presses in (3, 1, 2):
        with tab.reruns.socket.expect_event("framesent"):
            for _ in range(presses):
                tab.slider("Cap").press("ArrowLeft")
    expect(tab.page).to_have_url(re.compile("cap=14"))
    expect(tab.slider("Cap")).to_have_value("14")
    typed = tab.page.get_by_role("spinbutton", name="Typed value")
    typed.fill("500")
    typed.press("Enter")
    expect(tab.answer).to_contain_text("room for 482 more")
    tab.page.get_by_role("button", name="Reset").click()
    expect(tab.slider("Cap")).to_have_value("20")
    expect(tab.answer).to_contain_text("A cap of 20")


def test_the_salience_weight_changes_recall_and_evicts_nothing(at):
    tab = at("/")
    hits = tab.page.locator(".recall .memory")
    expect(hits.first).to_contain_text("Halden Freight")
    tab.drag("Salience weight", 2)
    expect(hits.first).to_contain_text("Weekly report")
    expect(hits).to_have_count(3)
    expect(hits.filter(has_text="as a senior data engineer")).to_contain_text("▼ from 1")
    expect(tab.answer).to_contain_text("the employer question recall the wrong memory first: “Weekly report")
    tab.release()
    expect(tab.answer).not_to_contain_text("pass")
    expect(tab.page.locator(".marks .evicted")).to_have_count(0)
    tab.choose("Question", "Who is Miso?")
    expect(tab.page.locator(".recall")).to_contain_text("cat called Miso")
    assert "Miso" not in tab.page.url


def test_uploaded_text_shows_as_typed(at, tmp_path):
    nasty = "![x](/lure.png) <img src=/lure.gif> **b** $x$ :smile:"
    path = tmp_path / "mine.jsonl"
    path.write_text(jsonl([memory("a", 1, content=nasty, type=nasty, topic=nasty), memory("b")]))
    tab = at("/?cap=1")
    tab.upload("Store files", path)
    expect(tab.answer).to_contain_text(nasty[:60])
    expect(tab.part("why")).to_contain_text(nasty)
    expect(tab.page.locator(".cut")).to_contain_text(nasty)
    assert "mine" not in tab.page.url
    assert [url for url in tab.requests if "lure" in url] == []


def test_each_signal_has_its_own_weight_which_changes_who_is_evicted(at):
    tab = at("/?cap=8").adjust()
    typed = tab.page.get_by_role("spinbutton", name="Typed weight of use")
    typed.fill("0")
    typed.press("Enter")
    expect(tab.part("moves")).to_contain_text("Came in: “Priya's sister")
    expect(tab.part("policy")).to_contain_text("(edited)")
    expect(at("/?set=salience.base=0.49").adjust().slider("Weight of base")).to_have_value("0.49")
    expect(tab.press("Reset").part("policy")).not_to_contain_text("(edited)")


def test_all_weights_keeps_quick_changes_to_several_and_one_typed_as_it_closes(at):
    tab = at("/")
    tab.adjust()
    tab.slider("Weight of base").press("ArrowLeft")
    tab.slider("Weight of explicit").press("ArrowRight")
    tab.page.get_by_role("spinbutton", name="Typed weight of use").fill("0.2")
    tab.answer.click(position={"x": 5, "y": 5})
    expect(tab.page).to_have_url(re.compile(r"base%3D0\.49.*explicit%3D0\.31.*use%3D0\.2"))
    tab.press("Reset").adjust()
    expect(tab.slider("Weight of base")).to_have_value("0.5")


def test_all_weights_names_the_idle_ones_once_and_leaves_the_answer_in_sight(at):
    tab = at("/?store=coding-agent")
    panel = tab.adjust().page.get_by_test_id("stPopoverBody")
    expect(panel.get_by_text("No effect")).to_have_text(
        "No effect, absent from this store: corroboration, use and hearsay."
    )
    answer = tab.settle().answer.bounding_box()
    assert panel.bounding_box()["y"] >= answer["y"] + answer["height"]


def test_panels_open_whole_and_the_policys_stays_open_when_its_name_changes(at):
    tab = at("/")
    panel = tab.adjust("Protect").page.get_by_test_id("stPopoverBody")
    last = panel.get_by_text("Type a word").or_(panel.get_by_placeholder("Type a word")).first
    expect(last).to_be_in_viewport(ratio=1)
    tab.page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    tab.press("Policy: default")
    expect(panel.get_by_text("With Fade on").first).to_be_in_viewport(ratio=1)
    tab.choose("Policy", "recency")
    expect(tab.page.get_by_role("button", name="Policy: recency")).to_be_visible()
    expect(tab.page.get_by_text("Count the cap in")).to_be_visible()


def test_a_new_unit_converts_the_cap_that_the_slider_last_set(at):
    def in_tokens():
        tab.press("Policy: default").page.get_by_text("tokens", exact=True).click()
        expect(tab.page).to_have_url(re.compile("unit=tokens"))
        return tab.settle().close_panels().page.url

    tab = at("/")
    tab.drag("Cap", 5)
    tab.release()
    dragged = in_tokens()
    at("/?cap=5")
    assert in_tokens() == dragged


def test_a_slow_upload_arrives_though_its_panel_was_closed_and_the_page_turned(at, tmp_path):
    path, held = tmp_path / "slow.jsonl", []
    path.write_text(jsonl([memory("a")]))
    tab = at("/")
    tab.page.route("**/upload_file/**", lambda route: held.append(route), times=1)
    tab.press("Open a file")
    tab.part("files").locator("input[type=file]").first.set_input_files(path)
    tab.press("Close")
    expect(tab.part("files")).to_be_hidden()
    tab.go_to("Compaction")
    held[0].continue_()
    expect(tab.page.get_by_role("combobox", name="Store")).to_have_value("slow.jsonl (uploaded)")


def test_the_suggested_policy_is_in_view_after_an_upload(at, tmp_path):
    path = tmp_path / "plain.jsonl"
    path.write_text(jsonl([memory(f"m{n}", n, content=f"Ana owns tree {n}") for n in range(30)]))
    tab = at("/")
    button = tab.page.get_by_role("button", name="Use informative")
    tab.upload("Store files", path).press("Looks right")
    expect(button).to_be_in_viewport(ratio=1)
    tab.go_to("Store")
    expect(button).to_be_in_viewport(ratio=1)


def test_a_clicked_memory_stays_in_view_while_the_cap_is_dragged(at):
    tab = at("/")
    tab.page.get_by_role("option", name="Weekly report").click()
    tab.settle().drag("Cap", 16)
    expect(tab.page.locator(".cut")).to_contain_text("Weekly report")
    expect(tab.release().part("why")).to_contain_text(re.compile("Weekly report.*cap of 16", re.S))
