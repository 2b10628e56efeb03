def test_an_exam_is_built_from_a_log_rules_a_draw_and_a_mark(visit, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("question,ids\nWhat should I cook?,m03\n")
    page = visit("/choose?store=priya&section=Exam").choose("exam-way", "Import a file or log")
    page.set("Replace the exam instead of adding to it", True).upload("Retrieval log", log)
    assert "1 question, 0 rules" in page.part("exam-summary")
    page.choose("exam-way", "Must-keep rules").press("Add the starter rules")
    first = page.choose("exam-way", "Random draw").part("drawn")
    assert page.press("Needed").part("drawn") not in ("", first)
    assert "2 drawn or logged" in page.part("exam-work")
    assert not page.choose("exam-way", "Edit or remove").errors
    page.choose("exam-way", "Mark a memory").set("Find the memory", "m03")
    assert "3 questions, 3 rules" in page.choose(page.offering("Must-keep"), "Must-keep").part("exam-summary")
