def test_a_saved_result_opens(visit, cli, tmp_path):
    result = tmp_path / "result.json"
    assert cli("drift", "priya", "--summariser", "sed $d", "-o", result).code == 0
    page = visit("/compaction?store=priya&section=Summariser")
    assert "your own summariser" in page.headline
    page.upload("Open a saved result", result)
    assert "After 4 rounds, naive summarising has kept" in page.headline
    assert "Naive is not idempotent" in page.text
