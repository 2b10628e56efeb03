import pytest

from builders import jsonl, memory
from whyforget import Exam, Study, Workspace, load_store

EXAM = Exam(questions=[{"id": "pet", "needs": "cat"}, {"id": "tea", "needs": "copy"}])


@pytest.fixture
def path(tmp_path):
    """Newest first: tea, its copy, the new surname, the old one, and the cat."""
    texts = [
        "Ana likes tea",
        "ana likes tea!",
        "Ana's surname is Okafor",
        "Ana's surname is Lind",
        "Ana has a cat",
    ]
    notes = [
        memory(id, days, content=text)
        for days, (id, text) in enumerate(zip(["tea", "copy", "new", "old", "cat"], texts, strict=True))
    ]
    (path := tmp_path / "store.jsonl").write_text(jsonl(notes))
    return path


def test_trying_all_gives_the_room_and_the_cap_and_changes_nothing(path):
    study = Study.open(path, exam=EXAM, cap=3)
    assert study.effect_of_mends() == (
        "That frees 2 slots and brings back 1 memory at a cap of 3 memories. "
        "The minimum cap falls from 5 to 3 memories."
    )
    assert (study.mended().why("old").status, study.why("old").status) == ("superseded", "evicted")


def test_a_mend_on_a_file_is_a_what_if(serve, visit, path):
    serve(path)
    page = visit("/store").press("Supersede the older")
    assert ("1 what-if" in page.text, "Supersede the older" in page.text) == (True, False)
    assert "frees 1 slot." in page.press("Try all").part("tried")


def test_mends_on_a_saved_store_are_entries_that_can_be_undone(serve, visit, path):
    Study.open(path, exam=EXAM).save("bot", actor="ann")
    serve("bot")
    assert "entries 2 to 3" in visit("/store").press("Try all").press("Record them").text
    assert Study.open("bot").choose_cap().minimum_cap == 3
    for entry in (2, 3):
        Workspace().undo("bot", entry, actor="ann")
    assert Study.open("bot").choose_cap().minimum_cap == 5


def test_the_samples_secret_is_erased_without_being_shown(serve, visit):
    Workspace().import_store(load_store("coding-agent"), "bot", actor="ann")
    serve("bot")
    page = visit("/store").unfold().press("Erase…")
    assert b"Made-Up-2291" not in page.sent
    page.submit("Erase for good", **{"Reason": "A password", "I understand that this is permanent": True})
    assert not Workspace().load("bot").records["content"].str.contains("Made-Up").any()


def test_a_build_can_fail_on_a_kind(cli):
    kinds = ["conflict", "stale-date", "secret", "over-limit,tie", "secrets"]
    assert [cli("health", "coding-agent", "--fail-on", kind).code for kind in kinds] == [1, 1, 1, 0, 2]
