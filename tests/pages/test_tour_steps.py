from builders import jsonl, memory

HEADLINES = [
    "does not bind",
    "the diet question breaks",
    "“Priya does not eat meat”",
    "the employer question breaks",
    "does not bind",  # the browser leads with the wrong recall
    "Compaction breaks the diet question",
    "second compaction",
    "At 40, the address-bao question breaks",
    "would evict it",
]


def test_each_step_shows_its_sample_though_a_saved_store_has_its_name(visit, cli, tmp_path):
    (own := tmp_path / "own.jsonl").write_text(jsonl([memory("a"), memory("b"), memory("c")]))
    cli("import", own, "--name", "priya")
    page = visit("/store?store=priya&cap=2&mask=True")
    earlier = page.address
    for step, words in enumerate(HEADLINES, start=1):
        assert words in page.press("Tour" if step == 1 else "Next").headline
        assert f"tour={step}" in page.address
        if step == 4:
            copied = visit(page.address)
            assert (copied.part("tour"), copied.headline) == (page.part("tour"), page.headline)
            assert copied.press("End").control("Mask").value
    assert "support-fleet" in page.press("Back").part("tour")
    assert page.press("End").address == earlier
    assert "3 memories" in page.text


def test_end_after_a_refresh_gives_the_former_view_back(visit):
    page = visit("/policies?store=coding-agent&cap=7&section=Lifespans")
    earlier = page.address
    assert visit(page.press("Tour").press("Next").address).press("End").address == earlier
