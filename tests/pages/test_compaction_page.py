def test_the_page_and_the_commands_say_the_same(visit, cli):
    page = visit("/compaction?store=priya&cap=12")
    assert cli("drift", "priya").out.startswith(page.headline)
    assert "Drop the weakest" in page.unfold("ends").text
    assert page.section("Summary").headline in cli("drift", "priya", "--cap", 12).out
    page = visit("/compaction?store=support-fleet&scope=farid&section=Lineage")
    assert cli("lineage", "support-fleet", "--scope", "farid").out.startswith(page.headline)
    assert "original source" in page.text
