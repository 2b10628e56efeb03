from playwright.sync_api import expect

from builders import jsonl, memory


def test_the_policy_panel_stays_open_when_its_name_changes(tab, server):
    tab.open(server).press("Policy: default").choose("Policy", "recency")
    expect(tab.page.get_by_role("button", name="Policy: recency")).to_be_visible()
    expect(tab.page.get_by_text("Count the cap in")).to_be_visible()


def test_a_slow_upload_arrives_though_its_panel_was_closed_and_the_page_turned(tab, server, tmp_path):
    path, held = tmp_path / "slow.jsonl", []
    path.write_text(jsonl([memory("a")]))
    tab.page.route("**/upload_file/**", lambda route: held.append(route), times=1)
    tab.open(server).press("Open a file")
    tab.part("files").locator("input[type=file]").first.set_input_files(path)
    tab.press("Close")
    expect(tab.part("files")).to_be_hidden()
    tab.go_to("Compaction")
    held[0].continue_()
    expect(tab.page.get_by_role("combobox", name="Store")).to_have_value("slow.jsonl (uploaded)")
