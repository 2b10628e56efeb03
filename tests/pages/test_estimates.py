def test_estimates_are_corrected_and_join_the_exam(visit, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("time,question\n2026-12-01,Do I eat meat?\n2026-12-02,Can I eat gluten?\n")
    page = visit("/choose?store=priya").press("Open a file").upload("Log", log).section("Backtest")
    assert "of 2 searches" in page.text
    assert "1 of 2" in page.part("estimates")
    page.press("It needed no memory").press("Yes")
    assert "You confirmed 1 of the 2" in page.part("estimates")
    assert "of 1 search" in page.text
    page.section("Exam").choose("exam-way", "Import a file or log").press(
        "Add the log's 1 question to the exam"
    )
    assert "evidence of 1 question is estimated" in page.text
    assert "flatters" in page.text
