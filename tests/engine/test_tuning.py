from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from benchmarks.traffic import invent
from builders import TODAY, days_ago, memory, policy_file, store_of
from whyforget import Event, Exam, Policy, Question, Study, cut, explain, rank

pytestmark = pytest.mark.slow

ADAPTIVE = Policy(name="adaptive", options={"use_half_life_days": 10, "head_start_half_life_days": 5})


def ranked(*records, events=()):
    return rank(store_of(*records), ADAPTIVE, as_of=TODAY, events=events)


def test_a_worked_example_adds_up():
    uses = [Event("", "a", "use", datetime.fromisoformat(str(days_ago(days)))) for days in (0, 10)]
    why = explain(cut(ranked(memory("a", 10), events=uses)), "a")
    worth = 0.25 + 1 + 0.5
    assert why.strength == pytest.approx(worth / (worth + 1))
    assert [term.value for term in why.terms][:2] == pytest.approx([0.25 / 2.75, 1.5 / 2.75])


def test_uses_without_times_count_too():
    ranking = ranked(
        memory("last", 500, access_count=1, last_used_at=days_ago(10)),
        memory("undated", 10, access_count=2),
    )
    assert ranking.memories["worth.use"].to_list() == pytest.approx([0.5, 1.4427], abs=1e-4)


def test_safety_facts_and_standing_facts_outlast_chatter():
    texts = {
        "safety": (400, "Ana is allergic to peanuts"),
        "new": (0, "Haha, nice one"),
        "standing": (400, "Ana lives in Lisbon"),
        "chatter": (8, "Never mind, thanks"),
    }
    ranking = ranked(*(memory(id, age, content=text) for id, (age, text) in texts.items()))
    assert ranking.live()["id"].to_list() == list(texts)


def test_its_settings_leave_other_policies_as_they_were():
    assert "head_start" not in policy_file(Policy()) + Policy().model_dump_json()
    assert "use_half_life_days = 10" in policy_file(ADAPTIVE)
    study = Study.open(store_of(memory("a")), policy="adaptive")
    assert study.ranking_key != study.replace(policy=ADAPTIVE).ranking_key


@pytest.fixture(scope="module")
def junk():
    changes = {"protect.contains": ["Note 199"], "recall.weight": 0.5}
    return invent("nightly junk", 200, 300, days=10).replace(policy="recency", cap=70, changes=changes)


def later_share(study):
    """Of the last 90 of the 300 searches."""
    missed = (study.backtest().misses["time"] >= study.store.searches["at"][-90]).sum()
    return (90 - missed) / 90


def test_the_winner_is_judged_on_later_searches_and_keeps_your_other_settings(junk):
    told = []
    found = junk.tune(lambda done, _: told.append(done))
    assert told == sorted(told)
    assert 0.8 < told[-1] < 1
    assert (
        found.served == later_share(junk.replace(policy=found.policy)) > found.baseline == later_share(junk)
    )
    assert later_share(junk.replace(policy=found.policy, cap=found.same_service_cap)) >= found.baseline
    assert found.sentence.startswith(f"The same service with {found.same_service_cap} memor")
    assert found.policy.model_dump(exclude={"name", "options"}) == junk.policy.model_dump(
        exclude={"name", "options"}
    )


def test_later_searches_have_no_say_in_the_pick(junk, tmp_path):
    (store := tmp_path / "store.jsonl").write_bytes(
        junk.store.records["scope", "id", "content", "created_at"].write_ndjson().encode()
    )
    id = pl.when(pl.int_range(pl.len()) < 210).then("id").otherwise(pl.col("id").first())
    junk.store.searches.select(
        "scope", "question", time="at", memory_id=id, request_id="search"
    ).write_ndjson(log := tmp_path / "log.jsonl")
    found, before = Study.open(store, log=log, policy=junk.policy).tune().tried, junk.tune().tried
    assert found["earlier"].equals(before["earlier"])
    assert not found["later"].equals(before["later"])


@pytest.fixture
def files(tmp_path):
    """An old note is asked for twice a day, while a new one arrives daily."""
    start = datetime(2026, 3, 2, 9, tzinfo=UTC)
    times = [start + timedelta(days=day / 2) for day in range(10)]
    notes = {"id": list("abcde"), "content": [f"Note {id}" for id in "abcde"], "created_at": times[::2]}
    pl.DataFrame(notes).write_ndjson(tmp_path / "store.jsonl")
    log = {"time": times, "question": ["What was it?"] * 10, "memory_ids": [["a"]] * 10}
    pl.DataFrame(log).write_ndjson(tmp_path / "log.jsonl")
    return tmp_path / "store.jsonl", tmp_path / "log.jsonl"


def test_it_says_when_nothing_beats_what_you_have(files):
    study = Study.open(files[0], log=files[1], policy="lfu", cap=2)
    found = study.tune()
    assert (found.policy, found.served, found.baseline) == (study.policy, 1, 1)
    assert found.sentence == "Nothing beats what you have at a cap of 2 memories."


def test_the_command_writes_a_policy_that_loads(files, cli, tmp_path):
    store, written = (files[0], "--log", files[1]), tmp_path / "policy.toml"
    found = cli("tune", *store, "--policy", "recency", "--cap", 2, "-o", written, "--json").json
    assert (found["policy"], found["served"], found["baseline"]) == ("adaptive", 1, 0)
    assert cli("backtest", *store, "--policy", written, "--json").json["served"] == 1
    assert "never changed" in cli("tune", *store, "-o", files[1]).err


def test_no_offer_fails_a_critical_question(junk):
    free = junk.tune()
    cap = free.same_service_cap or junk.cap
    lost = junk.replace(policy=free.policy, cap=cap).memories().filter(status="evicted")
    needed = lost.join(junk.memories().filter(status="kept"), ["scope", "id"], "semi").row(0, named=True)
    exam = Exam(questions=[Question(id="q", scope=needed["scope"], needs=[needed["id"]], critical=True)])
    found = junk.replace(exam=exam).tune()
    offered = junk.replace(exam=exam, policy=found.policy, cap=found.same_service_cap or junk.cap)
    assert offered.check().failures.is_empty()
    assert "informative" in found.tried["policy"]


def test_it_never_says_that_nothing_beats_a_policy_which_its_table_shows_beaten(junk):
    found = junk.replace(cap=160).tune()
    assert found.sentence.startswith("Nothing beats") <= (found.tried["later"].max() == found.baseline)


def test_with_no_exam_policies_are_compared_by_the_log(junk):
    found = junk.compare()
    served = {
        name: junk.replace(policy=name).backtest().served for name in (found.better[0], junk.policy.name)
    }
    assert served[found.better[0]] > served[junk.policy.name]
    assert found.names == (junk.policy.name, found.better[0])
