import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from builders import FADING, jsonl
from whyforget import Event, ReadOptions, Searcher, Study, cut, rank, store_from_records

WORDS = ["tea", "cat", "tram", "chess", "bicycle", "cello", "soup", "piano", "river", "wool"]


def at(day):
    return (datetime(2026, 3, 2, tzinfo=UTC) + timedelta(days=day)).isoformat()


def written(folder, notes, searches):
    (folder / "store.jsonl").write_text(jsonl(notes))
    (folder / "log.jsonl").write_text("".join(json.dumps(each) + "\n" for each in searches))
    return folder / "store.jsonl", folder / "log.jsonl"


def invented(seed):
    chance, notes, searches = random.Random(seed), [], []
    for n in range(20):
        content, day = " ".join(chance.choices(WORDS, k=chance.randint(1, 4))), chance.uniform(-9, 4)
        notes.append(
            {"id": f"m{n}", "scope": "ab"[n % 2], "content": f"{content} {n}", "created_at": at(day)}
        )
    notes[0] |= {"created_at": at(-9), "expires_at": at(1.5)}
    for day in sorted(chance.uniform(0, 5) for _ in range(30)):
        scope, question = chance.choice("ab"), " ".join(chance.sample(WORDS, 2))
        there = [each["id"] for each in notes if each["scope"] == scope and each["created_at"] < at(day)]
        searches.append(
            {"time": at(day), "scope": scope, "question": question, "memory_ids": chance.sample(there, 2)}
        )
    return notes, searches


def relevance(notes, search):
    """By id, among the memories that the user had by then."""
    there = (
        each for each in notes if each["scope"] == search["scope"] and each["created_at"] <= search["time"]
    )
    plan = cut(rank(store_from_records([{"id": one["id"], "content": one["content"]} for one in there])), 99)
    return dict(Searcher(plan.ranking).recall(plan, search["question"], limit=99)["id", "relevance"].rows())


@pytest.fixture(scope="module")
def traffic():
    notes, searches = invented(0)
    return notes, searches, [relevance(notes, each) for each in searches]


def plain_loop(notes, searches, relevances, policy):
    store, uses, outcomes, night, status = store_from_records(notes), [], [], None, {}
    for each, scores in zip(searches, relevances, strict=True):
        time = datetime.fromisoformat(each["time"])
        if night != (midnight := time.replace(hour=0, minute=0, second=0, microsecond=0)):
            night = midnight
            status = dict(cut(rank(store, policy, as_of=night, events=uses)).memories["id", "status"].rows())
        visible = (score for id, score in scores.items() if status[id] in ("kept", "future"))
        looks = max(visible, default=0) < policy.recall.weak_below
        got = [id for id in each["memory_ids"] if looks or status[id] not in ("evicted", "faded")]
        uses += [Event(each["scope"], id, "use", time) for id in each["memory_ids"]]
        outcomes.append((looks, len(got) == 2))
    return outcomes


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lru", FADING])
def test_it_agrees_with_a_plain_loop(tmp_path, traffic, name):
    notes, searches, _ = traffic
    store, log = written(tmp_path, notes, searches)
    changes = {"recall.fallback": True, "recall.weak_below": 0.25}
    study = Study.open(store, log=log, options=ReadOptions(top=2), policy=name, changes=changes)
    for cap in (2, 5):
        looked, served = zip(*plain_loop(*traffic, study.replace(cap=cap).policy), strict=True)
        found = study.replace(cap=cap).backtest()
        assert 0 < found.looked == sum(looked) < len(searches)
        assert found.served == found.curve.filter(cap=cap)["served"].item() == sum(served) / len(served)


NOTES = [
    {"id": id, "content": content, "created_at": at(day)}
    for id, content, day in [
        ("bike", "Bicycle at the station", -3),
        ("green", "Green tea", -2),
        ("tea", "Oolong tea", -1),
    ]
]
SEARCHES = [
    {"time": at(0.4), "question": "Which tea?", "memory_ids": ["green"], "hidden_ids": []},
    {
        "time": at(0.5),
        "question": "Where is the bicycle?",
        "memory_ids": ["bike", "tea"],
        "hidden_ids": ["tea"],
    },
    {"time": at(1.5), "memory_ids": ["bike"], "hidden_ids": ["bike"]},
]


@pytest.fixture
def backtest(cli, tmp_path):
    store, log = written(tmp_path, NOTES, SEARCHES)
    return lambda *more: cli("backtest", store, "--log", log, "--policy", "lru", *more).out


def test_a_memory_found_by_falling_back_is_back_the_next_day(backtest):
    without = json.loads(backtest("--cap", 1, "--json"))
    assert (without["served"], without["fallback"]) == (1 / 3, None)
    found = json.loads(backtest("--cap", 1, "--fallback", "--json"))
    assert [miss["id"] for miss in found["misses"]] == ["green"]
    assert (found["fallback"]["looked"], found["fallback"]["found_hidden"]) == (1, 1)
    printed = " ".join(backtest("--cap", 1, "--set", "recall.fallback=true").split())
    assert "1 of 3 searches looked" in printed
    assert "whyforget's own search" in printed
    assert "no question for 1 search" in printed


def test_recorded_misses_stand_apart_and_do_not_follow_the_cap(backtest):
    found = json.loads(backtest("--cap", 3, "--json"))
    real = found["real_misses"]
    assert (found["misses"], real["cause"], real["searches"]) == ([], "recorded", 3)
    assert [miss["id"] for miss in real["misses"]] == ["bike"]
    deeper = json.loads(backtest("--cap", 1, "--top", 2, "--json"))["real_misses"]
    assert [miss["id"] for miss in deeper["misses"]] == ["tea", "bike"]
    assert "Recorded: 1 of 3 logged searches really missed" in backtest("--cap", 3)
