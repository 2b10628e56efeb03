from builders import jsonl, memory


def test_an_exam_that_names_no_user_can_be_reached(serve, visit, tmp_path):
    (store := tmp_path / "s.jsonl").write_text(jsonl([memory("m", scope=who) for who in ("ana", "bo")]))
    (exam := tmp_path / "e.csv").write_text("id,text,needs\nq,Whose?,m\n")
    serve(store, "--exam", exam)
    page = visit("/choose")
    assert page.headline == "The exam cannot be graded."
    assert "names no user" in page.errors[0]
    page.section("Exam").choose("exam-way", "Edit").press("Remove the question")
    assert (page.headline, page.errors) == ("A cap of 1 memory leaves both users untouched.", [])


def test_worst_losses_hold_faded_safety_facts_and_say_when_they_are_cut(serve, visit, tmp_path):
    records = [*(memory(f"m{n}") for n in range(1010)), memory("old", 3000, content="Allergic to eggs")]
    (store := tmp_path / "s.jsonl").write_text(jsonl(records))
    serve(store, "--fade")
    page = visit("/choose?cap=5")
    assert (
        "Allergic to eggs | safety: allergy | faded" in page.text.partition("Worst losses")[2].splitlines()[2]
    )
    assert "The first 1,000 of 1,006 rows." in page.text
    assert len(page.app.dataframe[0].value) == 1000
    assert "The first 1,000" not in visit("/choose?cap=900").text


def test_a_failing_cap_is_signed_only_with_a_reason(serve, visit, cli):
    cli("import", "priya", "--name", "live")
    serve("live")
    page = visit("/choose?section=Defend&cap=12").press("Sign off…")
    assert "A cap of 12 memories fails the exam." in page.text
    assert "Give a reason" in page.press("Sign off a cap of 12 memories").errors[0]
    page.press("Sign off…").submit("Sign off a cap of 12 memories", **{"sign-off-reason": "Cost"})
    assert "Signed off a cap of 12 memories as ledger entry 3" in page.text


def test_what_blocks_the_answer_is_listed_first(visit):
    page = visit("/choose?set=tiers.long_term=1")
    assert "No cap passes" in page.headline
    assert "has faded" in page.app.dataframe[0].value.to_csv()


def test_a_price_and_a_rate_turn_the_tokens_into_money(visit, serve, tmp_path):
    (store := tmp_path / "notes.jsonl").write_text(jsonl([{"id": id, "content": id * 400} for id in "ab"]))
    serve(store, "--cap", 1)
    page = visit("/choose").unfold("In money").set("Price of a million prompt tokens", 2.0)
    assert "Give both" in page.text
    assert "about 6.00 in 30 days" in page.set("Requests a day", 1000.0).part("benefit")


def test_from_a_store_with_no_exam_to_a_cap_that_passes(visit, tmp_path):
    facts = [memory(f"{user}{n}", n, scope=user) for user in ("ana", "bo") for n in range(29)]
    allergy = memory("x", 60, scope="ana", content="Ana is allergic to penicillin")
    (path := tmp_path / "store.jsonl").write_text(jsonl([*facts, allergy]))
    page = visit("/choose").upload("Store files", path)
    assert "capacity only" in page.text
    page.section("Exam").press("Add the starter rules").press("Use a cap of 35 memories")
    assert "passes the exam" in page.section("Defend").press("Download…").text
