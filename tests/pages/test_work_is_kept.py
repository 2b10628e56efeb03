"""No work is dropped without a question, and what is saved comes back."""

import json
import re

import pytest

from whyforget import Policy, Workspace, load_store

EXAM = "/choose?store=priya&section=Exam"


@pytest.fixture
def files(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def space(serve, tmp_path):
    serve("--workspace", tmp_path / "work.db")
    return Workspace(tmp_path / "work.db")


def size(page):
    return page.part("exam-summary").splitlines()[0]


def save(page, **fields):
    return page.unfold("Save to the workspace").submit("Save", **fields)


def test_an_exam_and_a_policy_wait_with_their_store(visit):
    page = visit(EXAM + "&cap=7").press("Add the starter rules")
    built = size(page)
    assert size(page.choose("store", "support-fleet").set("current-cap", 90)) != built
    assert size(page.choose("store", "priya")) == built
    assert page.control("current-cap").value == 7


def test_an_exam_uploaded_first_is_kept_for_its_store(visit, files):
    page = visit(EXAM)
    own = size(page)
    page.upload("Exam file", files("exam.csv", "question,needs\nTea?,a\n"))
    page.upload("Store files", files("one.csv", "id,content\na,Likes tea\n"))
    assert size(page) == "1 question, 0 rules"
    assert size(page.choose("store", "priya")) == own


def test_a_file_asks_before_it_replaces_unsaved_work(visit, files):
    page = visit(EXAM).upload("Store files", files("one.csv", "id,content\na,Likes tea\n"))
    page.press("Add the starter rules").upload("Exam file", files("exam.csv", "question,needs\nTea?,a\n"))
    assert size(page.press("Cancel")) == "0 questions, 3 rules"
    other = files("two.csv", "id,content\nb,Likes coffee\n")
    assert "unsaved exam" in page.upload("Store files", other).part("question-first")
    assert size(page.press("Keep that for the new upload")) == "0 questions, 3 rules"
    page.choose("exam-way", "Import a file").set("Replace the exam instead of adding to it", True)
    assert size(page.upload("Exam to import", files("exam.csv", "needs\nb\n"))) == "0 questions, 3 rules"
    assert size(page.press("Replace the exam")) == "1 question, 0 rules"
    assert (
        size(page.upload("Store files", files("three.csv", "content\nHi\n")).press("Drop it"))
        == "No exam yet"
    )


def test_a_policy_file_asks_before_it_replaces_edits(visit, files):
    page = visit(EXAM + "&set=salience.use=0.11").upload("Policy file", files("p.toml", "cap = 9\n"))
    assert "salience.use" in page.address
    assert page.press("Replace the policy").control("current-cap").value == 9


def test_edits_to_a_saved_exam_are_saved(space, visit):
    page = save(visit(EXAM), Name="live").press("Add the starter rules")
    assert "Not saved yet" in page.text
    assert "Saved the exam." in save(page).text
    assert "Not saved yet" not in page.text
    assert len(space.load("live").exam.rules) == 3


@pytest.mark.parametrize(("answer", "cap"), [("Save, and keep its policy", 30), ("Save with my policy", 7)])
def test_the_user_chooses_whether_a_signed_off_policy_stands(space, visit, answer, cap):
    space.import_store(load_store("sample:priya"), "live", actor="ann")
    space.sign_off("live", Policy(cap=30), actor="ann")
    page = save(visit(EXAM + "&cap=7"), Name="live")
    assert "The signed-off policy of live" in page.part("question-first")
    assert space.saved_policy("live").cap == 30
    assert page.press(answer).control("current-cap").value == 7
    assert (space.saved_policy("live").cap, len(space.snapshots("live"))) == (cap, 1)


def test_save_keeps_the_correction_for_a_comparison(space, visit, cli, tmp_path):
    page = visit("/choose?store=support-fleet&policy=informative&set=compared=8")
    (advice,) = set(re.findall(r"Set the cap to \d+", page.text))
    assert advice not in visit("/choose?store=support-fleet&policy=informative").text
    assert advice in save(page, Name="fleet").text
    assert advice in visit("/choose?store=fleet").text
    assert advice in cli("sweep", "fleet", "--workspace", tmp_path / "work.db").out


def test_evidence_is_shown_and_picked_by_its_text(visit, files):
    page = visit(EXAM).upload("Store files", files("s.csv", "id,content\n9f3a,Likes tea\n77c1,Has a cat\n"))
    page.upload("Exam file", files("exam.csv", "question,needs\nTea?,9f3a\n")).choose("exam-way", "Edit")
    assert page.control("edit-needs-0").value == ["Likes tea"]
    assert "2 needed" in page.choose("edit-needs-1", "Has a cat").part("exam-summary")
    assert size(page.press("Remove the question")) == "No exam yet"


def test_a_question_of_no_known_user_can_be_given_one(visit, files):
    rows = [{"id": "a", "scope": user, "content": "Likes tea"} for user in ("ana", "bo")]
    page = visit(EXAM).upload("Store files", files("s.jsonl", "\n".join(map(json.dumps, rows))))
    page.upload("Exam file", files("exam.csv", "question,needs\nTea?,a\n"))
    assert "No user is known for 1 question" in page.part("no-user")
    assert "1 needed" in page.choose("give-user", "bo").part("exam-summary")
    assert not page.part("no-user")
