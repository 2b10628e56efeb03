import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from builders import FADING, POLICY_NAMES, jsonl
from seams.caps import replay_at_most
from whyforget import Event, Exam, ReadOptions, Study, cut, rank, store_from_records

START = datetime(2026, 3, 2, tzinfo=UTC)


def at(day):
    return (START + timedelta(days=day)).isoformat()


def note(id, day, scope="ana", **more):
    return {"id": id, "scope": scope, "content": f"Note {id}", "created_at": at(day), **more}


def search(day, *ids, scope="ana"):
    return {"time": at(day), "scope": scope, "question": f"About {ids}?", "memory_ids": ids}


@pytest.fixture
def opened(tmp_path):
    def open_study(notes, searches, top=None, **settings):
        (tmp_path / "store.jsonl").write_text(jsonl(notes))
        (tmp_path / "log.jsonl").write_text("".join(json.dumps(each) + "\n" for each in searches))
        options = ReadOptions(top=top)
        return Study.open(tmp_path / "store.jsonl", log=tmp_path / "log.jsonl", options=options, **settings)

    return open_study


def invented(seed):
    chance = random.Random(seed)
    notes = [
        note(
            f"m{n}",
            chance.uniform(-20, 5),
            chance.choice("ab"),
            content="word " * chance.randint(1, 5) + str(n),
        )
        | {"pinned": n == 3, "type": chance.choice(["status", "semantic"])}
        for n in range(18)
    ]
    searches = []
    for day in sorted(chance.uniform(0, 6) for _ in range(40)):
        scope = chance.choice("ab")
        there = [each["id"] for each in notes if each["scope"] == scope and each["created_at"] < at(day)]
        searches.append(search(day, *chance.sample(there, 2), scope=scope))
    return notes, searches


def plain_loop(notes, searches, policy, top, caps):
    """For each cap, whether each search is served."""
    store, uses, served, night = store_from_records(notes), [], [], None
    for each in searches:
        time = datetime.fromisoformat(each["time"])
        if night != (midnight := time.replace(hour=0, minute=0, second=0, microsecond=0)):
            night, ranking = midnight, rank(store, policy, as_of=midnight, events=uses)
            statuses = [dict(cut(ranking, cap).memories["id", "status"].rows()) for cap in caps]
        hits = each["memory_ids"][:top]
        uses += [Event(each["scope"], id, "use", time) for id in hits]
        served.append([all(status[id] not in ("evicted", "faded") for id in hits) for status in statuses])
    return list(zip(*served, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "name"), list(enumerate([*POLICY_NAMES, FADING])))
def test_it_agrees_with_a_plain_loop_at_every_cap(opened, seed, name):
    notes, searches = invented(seed)
    top, unit = 1 + seed % 2, "memories" if seed % 3 else "characters"
    study = opened(notes, searches, top, policy=name, changes={"unit": unit})
    caps = [2, 4, 7] if unit == "memories" else [30, 60, 110]
    expected = plain_loop(notes, searches, study.policy, top, caps)
    found = study.replace(cap=caps[0]).backtest()
    for cap, served in zip(caps, expected, strict=True):
        assert found.curve.filter(found.curve["cap"] <= cap)["served"][-1] == sum(served) / len(served)
    missed = [one["time"] for one, hit in zip(searches, expected[0], strict=True) if not hit]
    assert found.misses["time"].to_list() == list(map(datetime.fromisoformat, missed))


@pytest.mark.parametrize("name", ["lru", "lfu"])
def test_no_search_can_see_its_own_future(opened, name):
    notes, searches = invented(50)
    whole = opened(notes, searches, policy=name, cap=4).backtest().misses
    # What the store says today of its uses is the future too.
    told = [each | {"access_count": n, "last_used_at": at(3)} for n, each in enumerate(notes)]
    early = opened(told, searches[:25], policy=name, cap=4).backtest().misses
    assert early.height > 0
    assert whole.filter(whole["time"] <= datetime.fromisoformat(searches[24]["time"])).equals(early)


NOTES = [note("old", -3), note("mid", -2), note("new", -1), note("today", 1.2)]
SEARCHES = [
    search(0.5, "old"),
    search(0.6, "mid"),
    search(1.5, "old"),
    search(1.6, "today"),
    search(2.5, "new"),
]


def test_a_hidden_memory_that_is_wanted_earns_its_way_back(opened):
    found = opened(NOTES, SEARCHES, policy="lru", cap=2).backtest()
    assert found.misses.select("id", "needs_cap").rows() == [("old", 3), ("new", 4)]
    assert found.curve.rows() == [(1, 0.2), (2, 0.6), (3, 0.8), (4, 1.0)]
    assert (found.searches, found.served) == (5, 0.6)
    assert found.sentence == (
        "Had a cap of 2 memories been on for these 3 days, "
        "40% of searches would have missed their best memory."
    )
    assert (found.why(1).status, found.why(1).rank, found.by_user().rows()) == ("evicted", 4, [("ana", 5, 2)])


def test_the_command_gives_the_contract(opened, cli, tmp_path):
    opened(NOTES, SEARCHES)
    command = (
        "backtest",
        tmp_path / "store.jsonl",
        "--log",
        tmp_path / "log.jsonl",
        "--policy",
        "lru",
        "--cap",
        2,
    )
    found = cli(*command, "--target", 0.8, "--json").json
    assert (found["searches"], found["served"], found["cap_for_target"]) == (5, 0.6, 4)
    assert found["misses"][0].keys() >= {"time", "scope", "question", "id"}
    assert "ranks 3" in cli(*command, "--why", 1).out
    assert "--log FILE" in cli("backtest", "priya").err


def test_past_its_size_it_samples_users_and_says_so(opened, monkeypatch):
    replay_at_most(monkeypatch, 12)
    found = opened(*invented(1)).backtest()
    assert (found.by_user().height, "1 of 2 users" in found.notices[0].message) == (1, True)


def steady(days):
    """Each day asks for the three newest of five old notes."""
    notes = [note(f"m{n}", n - 9) for n in range(5)]
    return notes, [search(day + n / 10, f"m{n}") for day in range(days) for n in (2, 3, 4)]


def test_a_short_log_says_so_and_a_critical_question_raises_the_cap(opened):
    study = opened(*steady(10), policy="recency")
    chosen = study.choose_cap()
    assert (chosen.cap, chosen.too_short, chosen.holds_until) == (3, True, None)
    assert "3 memories, for now." in chosen.sentence
    assert "Keep logging" in chosen.sentence
    examined = study.replace(exam=Exam(questions=[{"id": "q", "needs": "m0"}]))
    assert (examined.choose_cap().cap, examined.backtest().cap_for_target) == (5, 5)
    assert "A critical question needs" in examined.choose_cap().sentence
    assert examined.replace(cap=5).check().passed


def growing(days):
    """Ana gains a note a day, and asks ten times a day for any of hers. Bo asks for his only one."""
    chance = random.Random(0)
    notes = [note("only", -1, "bo"), *(note(f"m{day}", day - 0.5) for day in range(days))]
    asked = (search(day + n / 20, f"m{chance.randint(0, day)}") for day in range(days) for n in range(10))
    return notes, [*asked, search(days - 0.4, "only", scope="bo")]


@pytest.mark.slow
def test_the_cap_allows_for_growth_and_serves_the_next_two_weeks(opened):
    study = opened(*growing(40), policy="recency")
    chosen = study.choose_cap()
    assert chosen.cap == study.backtest().cap_for_target > study.check().minimum_cap
    assert study.replace(cap=chosen.cap).check().passed
    assert 7 <= (chosen.holds_until - START.date()).days - 39 <= 21
    later = opened(*growing(54), policy="recency", cap=chosen.cap).backtest()
    missed = (later.misses["time"] >= START + timedelta(days=40)).sum()
    assert 0 < missed <= 0.12 * 141


@pytest.mark.slow
def test_the_gate_leaves_out_the_days_when_the_cap_did_not_bind(opened):
    notes, searches = growing(30)
    notes += [note(f"junk{n}", 27.9) for n in range(15)]
    study = opened(notes, searches, policy="recency", cap=30)
    assert study.backtest().served > 0.9
    assert (study.check().passed, "since 30 Mar 2026" in study.check().sentence) == (False, True)


@pytest.mark.slow
def test_the_user_served_worst_is_named_but_not_in_a_redacted_report(opened):
    notes, searches = steady(4)
    notes += [note(f"z{n}", n - 9, "zoltan") for n in range(9)]
    study = opened(notes, [*searches * 10, search(3.9, "z0", scope="zoltan")], policy="recency")
    assert study.choose_cap().worst_user == {"scope": "zoltan", "searches": 1, "served": 0}
    assert "served worst is “zoltan”" in study.choose_cap().sentence
    assert b"zoltan" not in study.report(redact=True)


def test_a_cap_above_the_fullest_user_is_called_room_for_growth():
    study = Study.open(store_from_records(NOTES), exam=Exam(questions=[{"id": "q", "needs": "old"}]))
    assert study.choose_cap().sentence.endswith(
        "A cap of 4 memories evicts nothing today, so the rest is room for growth."
    )


@pytest.mark.slow
def test_the_gate_the_sweep_and_the_report_take_a_log(opened, cli, tmp_path):
    study = opened(*steady(10), policy="recency", cap=2)
    given = (tmp_path / "store.jsonl", "--policy", "recency", "--log", tmp_path / "log.jsonl")
    assert [
        cli("check", *given, "--cap", cap, "--junit", tmp_path / f"{cap}.xml").code for cap in (2, 3)
    ] == [1, 0]
    assert ["<failure" in (tmp_path / f"{cap}.xml").read_text() for cap in (2, 3)] == [True, False]
    assert cli("check", *given, "--cap", 3, "--min-margin", 0.5).code == 1
    assert cli("sweep", *given, "--json").json["cap"] == 3
    for more, shown in (((), True), (("--redact",), False)):
        cli("report", *given, "--cap", 2, "-o", tmp_path / "r.html", *more)
        page = (tmp_path / "r.html").read_text()
        assert study.backtest().sentence in page
        assert study.choose_cap().answer in page
        assert ("Note m2" in page, "About " in page.split("<script")[0]) == (shown, shown)
    # A log of uses alone never had a say, and still has none.
    assert "no exam" in cli("check", *given[:3], "--usage", given[4]).err
