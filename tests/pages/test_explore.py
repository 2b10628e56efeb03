import re

from builders import jsonl, memory


def test_it_opens_on_the_sample_and_says_that_the_cap_does_not_bind(visit):
    page = visit()
    assert "A cap of 20 memories does not bind" in page.headline
    assert "room for 2 more" in page.headline


def test_protecting_the_diet_evicts_the_employer_and_the_address_reopens_it(visit):
    page = visit("/?cap=10").unfold("Adjust").choose("Topics", "diet")
    assert "the employer question breaks" in page.headline
    assert re.search("Came in:.*fish.*meat.*Went out:.*Halden", page.part("moves"), re.S)
    assert visit(page.address).headline == page.headline


def test_bad_input_is_explained_and_the_open_store_stays(visit, tmp_path):
    path = tmp_path / "bad.jsonl"
    path.write_text(jsonl([memory("a"), memory("b", created_at="soon")]))
    page = visit("/?cap=many")
    assert "cap=many cannot be used" in page.errors[0]
    (error,) = page.upload("Store files", path).errors
    assert re.search(r"bad.jsonl, line 2: created_at 'soon'.*Write it", error)
    assert "A cap of 20 memories does not bind" in page.headline


def test_locomo_opens_from_the_command_line(serve, visit, locomo):
    serve(locomo, "--scope", "conv-26")
    page = visit()
    assert "20 of 184 live memories" in page.text
    assert "The exam has 547 questions" in page.text
    assert "locomo" not in page.address


def test_the_view_follows_to_compaction_and_back(visit):
    page = visit("/?cap=16").go_to("compaction")
    assert "holds 5 of 26 claims" in page.text
    assert "holds 8 of 26 claims" in page.set("Rounds", 3).text
    assert "cap=16" in page.address
    assert "At 16," in page.go_to("explore").headline


def test_a_memory_file_has_no_control_that_its_agent_lacks(serve, visit, tmp_path):
    (path := tmp_path / "MEMORY.md").write_text("".join(f"- Note {number}\n" for number in range(210)))
    serve(path, "--policy", "claude-code")
    page = visit().unfold("Adjust")
    assert [tab.label for tab in page.app.tabs] == ["Exam"]
    assert not page.part("question")
    assert "whyforget export" in page.part("why")
    assert "`" not in page.part("why")
