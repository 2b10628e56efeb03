"""Nothing is forgotten below the cap unless the policy turns fading on."""

import shlex
import tomllib

import pytest

import whyforget
from builders import POLICY_NAMES, exam_of, jsonl, memory
from whyforget import Policy, Study, Workspace

RECORDS = [
    memory("old", 240, content="Ana is allergic to nuts"),
    memory("rule", 900, content="Never deploy on a Friday", type="semantic"),
    memory("rumour", 1, authority=0.2),
    memory("middling", 100),
    memory("new"),
]


@pytest.fixture
def store(tmp_path):
    (path := tmp_path / "store.jsonl").write_text(jsonl(RECORDS))
    return path


@pytest.fixture
def faded(cli):
    return lambda *arguments: cli("plan", *arguments, "--json").json["counts"]["faded"]


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({*POLICY_NAMES} - {"ttl"}))
def test_no_policy_but_a_time_to_live_forgets_while_the_cap_has_room(store, name):
    assert Study.open(store, policy=name, cap=1000).plan().counts == {"kept": 5, "evicted": 0, "faded": 0}


def test_decay_still_orders_the_ranking(store):
    ranked = Study.open(store).plan().memories.sort("rank")
    assert ranked["id"].to_list() == ["new", "middling", "old", "rumour", "rule"]


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ("", 0),
        ("--fade", 3),
        ("--set tiers.long_term=0.25", 1),
        ("--set tiers.long_term=0.25 --fade", 1),
        ("--set tiers.long_term=0.25 --no-fade", 0),
        ("--policy ttl", 3),
        ("--set name=ttl", 3),
        ("--policy ttl --no-fade", 0),
        ("--policy ttl --cap-only", 0),
    ],
)
def test_the_options_that_turn_it_on_and_off(store, faded, options, lost):
    assert faded(store, *options.split()) == lost


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("cap = 9", 0),
        ("[tiers]\nworking = 0.1", 0),
        ("[tiers]\nlong_term = 0.4", 3),
        ('name = "ttl"', 3),
        ('name = "ttl"\n[tiers]\nlong_term = 0', 0),
    ],
)
def test_a_policy_file_turns_it_on_by_naming_a_floor(store, faded, tmp_path, text, lost):
    (policy := tmp_path / "policy.toml").write_text(text)
    assert faded(store, "--policy", policy) == lost


def test_opposite_options_are_refused_and_a_useless_one_is_named(cli, store):
    assert cli("plan", store, "--fade", "--no-fade").code == 2
    assert "Nothing fades" in cli("plan", store, "--fade", "--policy", "lru").err


def test_the_fading_that_comes_with_ttl_goes_with_it(store):
    timed = Study.open(store).replace(policy="ttl")
    assert timed.policy == Policy(name="ttl")
    assert timed.plan().counts["faded"] == 3
    assert timed.replace(policy="default").policy == Policy()


@pytest.mark.parametrize(("options", "floor"), [([], 0), (["--fade"], 0.4)])
def test_an_exported_policy_states_its_floor(cli, store, tmp_path, options, floor):
    cli("export", store, *options, "-o", policy := tmp_path / "policy.toml")
    assert tomllib.loads(policy.read_text())["tiers"]["long_term"] == floor


def test_a_saved_policy_keeps_its_floor_and_the_switch_keeps_the_rest(cli, store, faded):
    cli("import", store, "--name", "s")
    assert cli("apply", "s", "--cap", 9, "--set", "salience.use=0.1", "--fade", "--json").json["changes"] == {
        "faded": 3,
        "kept": 2,
    }
    assert (faded("s"), faded("s", "--cap", 1), faded("s", "--no-fade")) == (3, 3, 0)
    assert cli("apply", "s", "--no-fade", "--json").json["changes"] == {"kept": 3}
    assert Workspace().saved_policy("s") == Policy(cap=9, salience={"use": 0.1})
    cli("sign-off", "s", "--cap", 8, "--fade")
    assert Workspace().saved_policy("s") == Policy(cap=8, salience={"use": 0.1}, tiers={"long_term": 0.4})


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ("", 8),
        ("--cap 16", 8),
        ("--unit tokens --cap 200", 8),
        ("--set recall.weight=1", 8),
        ("--no-fade", 0),
        ("--policy default", 0),
    ],
)
def test_priya_brings_fading(faded, options, lost):
    assert faded("priya", *options.split()) == lost


def test_priya_brings_it_to_the_library_and_into_the_workspace(cli, faded):
    store = whyforget.load_store("priya")
    assert whyforget.cut(whyforget.rank(store)).counts["faded"] == 8
    assert Study.open(store, changes={"recall.weight": 1}).plan().counts["faded"] == 8
    cli("import", "priya", "--name", "saved")
    assert faded("saved") == 8


@pytest.mark.parametrize("sample", ["support-fleet", "coding-agent"])
def test_the_other_samples_do_not_fade(sample):
    verdict = Study.open(sample).verdict()
    assert verdict.faded == 0
    assert "fade" not in verdict.headline + verdict.detail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "name", "floor"),
    [
        *(("priya", "default", floor) for floor in (0, 0.3, 0.4)),
        *(("coding-agent", name, floor) for name in ("default", "ttl") for floor in (0, 0.4)),
        ("priya", "ttl", 0.3),
        ("priya", "lru", 0),
        ("priya", "lru", 0.4),
    ],
)
def test_a_repeating_command_gives_the_same_policy(cli, tmp_path, sample, name, floor):
    study = Study.open(sample, policy=name, changes={"tiers.long_term": floor})
    cli("export", *shlex.split(study.check_command())[2:-2], "-o", policy := tmp_path / "policy.toml")
    assert whyforget.load_policy(policy) == study.policy


@pytest.mark.slow
@pytest.mark.parametrize("floor", [0, 0.4])
def test_only_a_study_that_fades_speaks_of_fading(store, floor):
    exam = exam_of({"id": "q", "needs": [["middling"]]})
    study = Study.open(store, exam=exam, changes={"tiers.long_term": floor})
    why, forecast, tiers, on = study.why("middling"), study.forecast(), study.tiers(), floor > 0
    assert (why.line is not None, why.fade_sentence is not None) == (on, on)
    assert forecast.exam == ("will fail" if on else "holds")
    assert forecast.needed["fades_at"].count() == on
    kinds = {finding.kind for finding in study.health().findings}
    assert [kind in kinds for kind in ("safety", "fading-rule", "mostly-faded")] == [on] * 3
    assert (tiers.counts["scratch"].sum() > 0) == on
    said = (" ".join(forecast.sentences), tiers.sentence, tiers.note, study.lifespans().sentence)
    assert ["fade" in sentence for sentence in said] == [on] * 4
