from playwright.sync_api import expect


def test_a_saved_result_opens(tab, server, cli, tmp_path):
    result = tmp_path / "result.json"
    assert cli("drift", "priya", "--summariser", "sed $d", "-o", result).code == 0
    tab.open(f"{server}/compaction?store=priya&section=Summariser")
    expect(tab.answer).to_contain_text("your own summariser")
    tab.upload("Open a saved result", result)
    expect(tab.answer).to_contain_text("After 4 rounds, naive summarising still says an estimated")
    expect(tab.page.get_by_text("Naive is not idempotent")).to_be_visible()
