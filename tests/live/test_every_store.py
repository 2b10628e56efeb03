"""What holds for every live store that can be marked, checked against the raw records."""

import os

import pytest

import whyforget
from live_stores import NOTES, SYSTEMS, hide, live_store, planned, unhide
from seams.live import small_batches
from whyforget import InputError, ReadOptions, Study

pytestmark = pytest.mark.slow


@pytest.fixture(params=SYSTEMS)
def made(request, tmp_path, monkeypatch):
    with live_store(request.param, tmp_path) as store:
        monkeypatch.setenv("PGPASSWORD", store.name.rpartition("@")[0].rpartition(":")[2] or "unused")
        yield store


def test_a_pass_changes_only_the_mark_and_leaves_no_trace_once_restored(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_batches(monkeypatch)
    before, study = made.dump(), planned(made.name if "://" in made.name else os.path.relpath(made.name))
    assert set(study.store.records.select("scope", "content").rows()) == set(NOTES)
    assert (len(study.sync("bot").hidden), made.dump()) == (3, before)
    assert hide(study) == made.marked() == set(made.ids[:3])
    marked, again = made.dump(), Study.open(made.name)
    assert again.store.records.equals(study.store.records)
    assert again.why(made.ids[0]).enforced

    # The agent's own object is the same store, and the name then reaches it from any folder.
    with made.agent() as agent:
        steady = whyforget.sync(agent, name="bot", yes=True)
    assert (steady.changes.height, steady.guards, made.dump()) == (0, (), marked)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert (len(unhide().restored), made.dump()) == (3, before)


def test_what_the_agent_changed_meanwhile_and_its_own_key_of_that_name_are_left_alone(made):
    made.edit(made.ids[2], whyforget="mine")
    study = planned(made.name)
    made.rewrite(made.ids[0], "Ana plays the bassoon")
    made.delete(made.ids[1])
    before, done = made.dump(), study.sync("bot", yes=True, force=True)
    assert ({each["id"] for each in done.left_alone}, done.hidden) == (set(made.ids[:3]), [])
    assert made.dump() == before


def test_a_bad_record_is_never_marked_and_marks_come_off_though_none_can_be_read(made):
    mapped = {"pinned": "keep"}
    made.edit(made.ids[1], keep="perhaps")
    study = planned(made.name, map=mapped)
    assert [made.ids[1] in each.message for each in study.notices if each.kind == "skipped-row"] == [True]
    assert "only-in-history" not in [each.kind for each in study.notices]
    assert hide(study) == made.marked() == {made.ids[0], made.ids[2]}

    for id in made.ids:
        made.edit(id, keep="perhaps")
    with pytest.raises(InputError, match="cannot be read"):
        whyforget.load_store(made.name, options=ReadOptions(map=mapped))
    assert (unhide().unread, made.marked()) == (2, set())
