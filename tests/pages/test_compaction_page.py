import re


def test_the_page_and_the_commands_say_the_same(visit, cli):
    page = visit("/compaction?store=priya&cap=12")
    assert page.headline == "Compaction breaks the employer question."
    assert cli("drift", "priya", "--json").json["naive"]["claims"][-1] == 5
    assert "Drop the weakest" in page.unfold("ends").text
    worth = re.search("At a cap of 12 memories, a summary.*?claims", page.section("Summary").text)
    assert worth[0] in cli("drift", "priya", "--cap", 12).out
    page = visit("/compaction?store=support-fleet&scope=farid&section=Lineage")
    assert cli("lineage", "support-fleet", "--scope", "farid").out.startswith(page.headline)
    assert "original source" in page.text


def test_the_summarys_worth_follows_its_switch(visit):
    page = visit("/compaction?store=priya&cap=12&section=Summary")
    for evicted_only, words in ((True, "evicted would keep"), (False, "live claims would keep")):
        page.set("Summarise only the evicted memories", evicted_only)
        says = len(page.app.dataframe[0].value)
        assert f"{words} {says} claims." in page.text
    assert "in place of" in page.text
