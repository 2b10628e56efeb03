from playwright.sync_api import expect


def test_an_exam_is_built_from_a_log_rules_a_draw_and_a_mark(tab, server, tmp_path):
    def press(name):
        tab.page.get_by_role("button", name=name, exact=True).click()
        tab.settle()

    def way(name):
        tab.part("exam-way").get_by_text(name).click()
        tab.settle()

    log = tmp_path / "log.csv"
    log.write_text("question,ids\nWhat should I cook?,m03\n")
    summary = tab.open(f"{server}/choose?store=priya&section=Exam").part("exam-summary")
    way("Import a file or log")
    tab.page.get_by_text("Replace the exam").click()
    tab.settle().upload("Retrieval log", log)
    expect(summary).to_contain_text("1 question, 0 rules")
    way("Must-keep rules")
    press("Add the starter rules")
    way("Random draw")
    first = tab.part("drawn").inner_text()
    press("Needed")
    expect(tab.part("drawn")).not_to_have_text(first)
    expect(tab.part("exam-work")).to_contain_text("2 drawn or logged")
    way("Edit or remove")
    press("Save the changes")
    expect(tab.page.locator(".wf-error")).to_have_count(0)
    way("Mark a memory")
    tab.page.get_by_label("Find the memory").fill("m03")
    tab.page.keyboard.press("Enter")
    tab.part("exam-work").get_by_text("Must-keep").click()
    expect(summary).to_contain_text("3 questions, 3 rules")
