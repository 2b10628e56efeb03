from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from builders import days_ago, exam_of, jsonl, memory
from whyforget import Event, InputError, Study, Workspace, load_store, store_from_records

RECORDS = [memory("a"), memory("b", 10), memory("c", 20)]


def statuses(study):
    return dict(study.memories().select("id", "status").iter_rows())


def test_a_change_makes_another_study_and_leaves_this_one():
    study = Study.open(store_from_records(RECORDS), cap=2)
    pinned = study.replace(what_ifs=[Event("", "c", "pin")])
    assert statuses(pinned) == {"c": "kept", "a": "kept", "b": "evicted"}
    assert statuses(study.replace(cap=1)) == {"a": "kept", "b": "evicted", "c": "evicted"}
    assert statuses(study.replace(as_of=date(2026, 6, 25))) == {"b": "kept", "c": "kept", "a": "future"}
    assert statuses(study) == {"a": "kept", "b": "kept", "c": "evicted"}


def test_studies_at_two_caps_share_a_ranking_but_never_a_cap():
    study = Study.open(store_from_records(RECORDS), cap=2, exam=exam_of({"id": "q", "needs": "c"}))
    wider = study.replace(cap=3)
    assert (study.check().passed, wider.check().passed) == (False, True)
    assert wider.ranking.memories is study.ranking.memories
    assert (wider.ranking.policy.cap, wider.grading.ranking.policy.cap) == (3, 3)


def test_another_policy_by_name_keeps_the_other_settings():
    study = Study.open("priya", cap=7, changes={"protect.topics": ["diet"]}).replace(policy="lru")
    assert (study.policy.name, study.cap, study.policy.protect.topics) == ("lru", 7, ("diet",))


def test_a_log_counts_as_uses(tmp_path):
    log = tmp_path / "uses.jsonl"
    log.write_text(jsonl([{"id": "c", "time": days_ago(0)}]))
    assert statuses(Study.open(store_from_records(RECORDS), cap=1, log=log))["c"] == "kept"


def test_threads_that_ask_at_once_share_one_result():
    study = Study.open("support-fleet")
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda cap: study.replace(cap=cap).ranking.memories, range(1, 9))
    assert all(other is first for other in others)


@pytest.mark.parametrize(
    ("given", "named"), [({"cap": 0}, "`cap`"), ({"as_of": "soon"}, "`as_of`"), ({"scope": "zed"}, "zed")]
)
def test_bad_input_is_refused_on_opening(given, named):
    with pytest.raises(InputError, match=named):
        Study.open("priya", **given)


@pytest.fixture
def live(tmp_path, monkeypatch):
    """In the workspace `live` has three memories, and a folder of that name has one."""
    monkeypatch.chdir(tmp_path)
    Workspace().import_store(store_from_records(RECORDS), "live", actor="ann")
    (tmp_path / "live").mkdir()
    (tmp_path / "live" / "notes.jsonl").write_text(jsonl([memory("c")]))


def test_a_folder_that_shadows_a_saved_store_says_so_and_how_to_name_the_other(live, cli):
    shadowed = cli("why", "live", "c", "--cap", 2, "--json")
    assert shadowed.json["status"] == "kept"
    assert (
        "live was read as the folder. For the store in the workspace, write workspace:live." in shadowed.err
    )
    saved = cli("why", "workspace:live", "c", "--cap", 2, "--json")
    assert (saved.json["status"], saved.err) == ("evicted", "")
    assert cli("why", "./live", "c").err == ""
    assert [notice.kind for notice in load_store("live").notices] == ["shadowed"]


def test_a_saved_store_that_shadows_a_sample_says_so_too(cli):
    Workspace().import_store(store_from_records(RECORDS), "priya", actor="ann")
    run = cli("plan", "priya")
    assert (run.out + run.err).count("For the bundled sample, write sample:priya.") == 1
    assert (len(load_store("priya")), len(load_store("sample:priya"))) == (3, 37)


def test_an_option_changes_only_what_it_names_of_a_saved_policy(live, cli):
    cli("apply", "live", "--policy", "lru", "--cap", 2)
    assert repr(Study.open("workspace:live", cap=1)).endswith("under policy lru at a cap of 1 memory>")
    assert "policy lru" in cli("plan", "workspace:live", "--cap", 1).out
    assert "policy lru" in cli("plan", "workspace:live", "--set", "grace_days=1").out
    assert cli("plan", "workspace:live", "--policy", "lfu", "--json").json["cap"] == 2
