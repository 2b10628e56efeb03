import pytest

from builders import POLICY_NAMES, TODAY, days_ago, exam_of, memory, store_of
from whyforget import InputError, Policy, Study, cut, explain, load_policy, rank


def ranked(name, *records, scope=None, **options):
    policy = load_policy(Policy(), {"name": name, "options": options})
    return rank(store_of(*records), policy, as_of=TODAY, scope=scope)


def scores(name, *records, **options):
    return ranked(name, *records, **options).memories["salience"].to_list()


def order(name, *records, **options):
    return "".join(ranked(name, *records, **options).live()["id"])


def used(id, age, idle, **fields):
    return memory(id, age, last_used_at=days_ago(idle), **fields)


@pytest.mark.parametrize(
    ("variant", "weight", "expected"), [("code", 3, [4.0, 3.249, 0.8]), ("paper", 1, [1.5, 1.887, 1.4])]
)
def test_generative_agents_worked_example(variant, weight, expected):
    cases = [("A", 100, 0.8), ("B", 10, 0.3), ("C", 1, 0.5)]
    records = [used(id, 9, hours / 24, importance=importance) for id, hours, importance in cases]
    records += [memory("retired", 50, importance=1, deleted_at=days_ago(1)), memory("far", 99, scope="other")]
    *found, _, alone = scores("generative-agents", *records, variant=variant)
    totals = [score + weight * relevance for score, relevance in zip(found, [0.5, 1, 0], strict=True)]
    assert totals == pytest.approx(expected, abs=5e-4)
    assert alone == {"code": 1.25, "paper": 1.0}[variant]


def test_langchain_worked_example():
    assert scores("langchain", used("a", 9, 2))[0] + 0.7 == pytest.approx(1.31729, abs=5e-6)


def test_crewai_worked_example():
    assert scores("crewai", used("a", 60, 0, importance=0.9))[0] + 0.5 * 0.8 == pytest.approx(0.655)


@pytest.mark.parametrize(("variant", "expected"), [("code", [0.3679, 0.0498]), ("paper", [0.0067, 0.1889])])
def test_memorybank_worked_example(variant, expected):
    records = memory("a", 5), used("b", 20, 5, access_count=2)
    assert scores("memorybank", *records, variant=variant) == pytest.approx(expected, abs=5e-5)


def test_redis_worked_example():
    records = used("A", 60, 14), used("B", 10, 10), used("C", 400, 0)
    assert scores("redis", *records) == pytest.approx([0.25, 0.5404, 0.6], abs=5e-5)
    assert order("redis", *records) == "CBA"


@pytest.mark.parametrize(("refresh", "faded"), [(True, [False, True]), (False, [True, True])])
def test_ttl_worked_example(refresh, faded):
    second = 1 / 86_400
    records = used("a", 8 * second, 4 * second), memory("b", 8 * second)
    ranking = ranked("ttl", *records, ttl_days=6 * second, ttl_refresh_on_use=refresh)
    assert ranking.memories["faded"].to_list() == faded


def test_ttl_says_why_and_when():
    store = store_of(memory("old", 31), used("read", 50, 30))
    study = Study.open(store, policy="ttl", changes={"options.ttl_days": 30}, as_of=TODAY)
    why = study.why("old")
    assert why.sentence.startswith("Faded: its time to live of 30 days has run out.")
    assert [(each.kind, each.value) for each in why.remedies] == [
        ("use", 1),
        ("confirm", None),
        ("pin", None),
    ]
    assert b"time to live" in study.export("plan.csv")
    assert study.why("read").fade_sentence == "Fades on 1 Jul 2026 unless used."


def test_cap_only_turns_the_time_to_live_off():
    plan = cut(
        rank(store_of(memory("a", 200), memory("b")), load_policy(Policy(name="ttl"), {"tiers.long_term": 0}))
    )
    assert plan.counts["kept"] == 2
    assert explain(plan, "a").fade_sentence is None


def test_lru_and_lfu():
    records = used("a", 90, 1, access_count=1), used("b", 50, 40, access_count=5), memory("c", 9)
    assert (order("lru", *records), order("lfu", *records)) == ("acb", "bac")


def test_random_depends_only_on_seed_scope_and_id():
    def draws(records, **options):
        return dict(ranked("random", *records, **options).memories.select("id", "strength").rows())

    records = [memory(f"é{n}", scope=f"s{n % 2}") for n in range(2000)]
    found = draws(records)
    assert draws(records[::-1]) == found
    assert draws(records, scope="s1").items() < found.items()
    assert not draws(records, seed=1).items() & found.items()
    assert 450 < sum(draw < 0.25 for draw in found.values()) < 550
    assert found["é0"] == 0.22965788752532623  # worked out with plain integers


@pytest.mark.parametrize("name", ["lru", "langchain", "memorybank", "generative-agents", "redis"])
def test_ancient_memories_are_still_ordered_by_last_use(name):
    records = used("a", 40_000, 39_000), used("b", 40_000, 38_000), memory("c")
    assert order(name, *records, variant="paper") == "cba"


def test_crewai_orders_ancient_memories_by_creation():
    assert order("crewai", memory("a", 9000, confirmed_at=days_ago(1)), memory("b", 8000)) == "ba"


def test_tiny_strengths_are_not_shown_as_zero():
    plan = cut(ranked("langchain", memory("a", 100), memory("b", 101)), 1)
    assert "strength 2.6e-11" in explain(plan, "b").sentence
    plan = cut(ranked("langchain", memory("a", 9000), memory("b", 9001)), 1)
    assert "too little to show" in explain(plan, "b").tie_break


def test_a_missing_input_is_reported():
    def kinds(name, record):
        return {notice.kind for notice in ranked(name, record).notices}

    assert {"variant", "no-importance", "no-last-use"} <= kinds("generative-agents", memory("a"))
    assert {"no-use", "undated"} <= kinds("memorybank", {"content": "Undated"})
    assert not {"no-importance", "no-last-use"} & kinds("generative-agents", used("a", 2, 1, importance=1))


@pytest.mark.parametrize("name", ["lru", "ttl", "memorybank", "generative-agents"])
def test_a_last_use_that_was_only_estimated_is_shown_as_inferred(name, tmp_path):
    (log := tmp_path / "log.csv").write_text("time,question\n2026-06-29,Which tea?\n")
    store = store_of(memory("tea", 9, content="Jasmine tea"), memory("bike", 8, content="Red bike"))
    study = Study.open(store, policy=name, log=log)
    assert [study.why(id).terms[0].origin for id in ("tea", "bike")] == ["inferred", "given"]


@pytest.mark.parametrize("option", [{"seed": -1}, {"ttl_days": 0}, {"variant": "blog"}, {"decay_rate": 1}])
def test_a_bad_option_is_refused(option):
    with pytest.raises(InputError):
        load_policy(Policy(), {"options": option})


@pytest.mark.slow
@pytest.mark.parametrize("name", POLICY_NAMES)
def test_every_policy_works_on_an_undated_store(name):
    store = store_of(*({"id": id, "content": f"Fact {id}", "pinned": id == "c"} for id in "abc"))
    study = Study.open(store, policy=Policy(name=name), cap=2, exam=exam_of({"id": "q", "needs": "c"}))
    plan = study.plan()
    assert plan.memories.filter(rank=1)["id"].item() == "c"
    assert plan.memories["strength"].is_between(0, 1).all()
    assert plan.counts == {"kept": 2, "evicted": 1, "faded": 0}
    why = explain(plan, plan.memories.filter(status="evicted")["id"].item())
    assert sum(term.value for term in (*why.terms, why.decay) if term) == pytest.approx(why.strength)
    assert all(finding.message for finding in study.health().findings)
    assert bool(study.lifespans()) == (name == "default")
    assert study.forecast().exam == "no dates"


@pytest.fixture(scope="module")
def priya():
    return Study.open("priya")


@pytest.mark.slow
@pytest.mark.parametrize("name", POLICY_NAMES)
def test_every_policy_works_on_the_sample(priya, name, tmp_path):
    study = priya.replace(policy=name)
    assert study.health().sentence
    assert study.forecast().sentences
    if name in ("informative", "ttl", "generative-agents", "claude-code"):  # a report asks only for traits
        study.report(tmp_path / "report.html")
        assert name in (tmp_path / "report.html").read_text()


def test_a_file_that_only_names_a_policy_gets_its_own_cap(tmp_path):
    (path := tmp_path / "policy.toml").write_text('name = "claude-code"')
    assert load_policy(path) == load_policy("claude-code")
