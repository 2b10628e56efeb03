"""How sure a match is, and that `why` and `ask` agree."""

from pathlib import Path

import pytest

from builders import TODAY, memory, store_of
from whyforget import InputError, Policy, Study, Workspace

EXPORTS = Path(__file__).parents[1] / "exports"


@pytest.fixture(scope="module")
def priya():
    return Study.open("sample:priya", cap=16)


@pytest.mark.parametrize(
    ("complaint", "match", "first"),
    [
        ("it keeps forgetting I'm vegetarian", "none", None),
        ("it forgot that Priya is vegetarian", "none", None),
        ("I'm allergic to milk", "weak", "m15"),
        ("I'm allergic to oat milk", "weak", "m15"),
        ("it forgot that I don't eat meat", "sure", "m03"),
        ("it keeps forgetting my diet", "sure", "m03"),
        ("why did you forget m03?", "sure", "m03"),
        ("Birthday on 9 September", "sure", "m09"),
        ("it doesn't remember my cat anymore", "sure", "m25"),
    ],
)
def test_how_sure_a_match_is(priya, complaint, match, first):
    answer = priya.ask(complaint)
    assert (answer.match, next((each["id"] for each in answer.candidates), None)) == (match, first)
    if match != "sure":
        assert (answer.id, answer.status, answer.cause) == (None, None, "unknown")


def test_choosing_a_candidate_gives_its_verdict(priya):
    scope = next(iter(priya.store.scopes))
    assert priya.ask("I'm allergic to milk", meant=(scope, "m15")).id == "m15"


def test_accents_types_and_a_memorys_own_date():
    store = store_of(
        memory("cafe", content="Loves the café in São Paulo"),
        memory("rule", content="Ask before buying", type="rule"),
        memory("wedding", 40, content="The wedding is on 3 March"),
    )
    study = Study.open(store)
    assert [study.ask(words).id for words in ("the cafe in Sao Paulo", "my rules")] == ["cafe", "rule"]
    assert study.ask("it forgot the wedding on 3 March").status == "kept"
    assert study.ask("it forgot the wedding on 4 June 2024").status == "future"


def test_whose_complaint_it_is_is_never_guessed():
    store = store_of(*(memory(id, scope=id, content="Allergic to nuts") for id in ("ana", "bo")))
    assert Study.open(store).ask("it forgot my allergy").match == "weak"
    assert Study.open(store, scope="bo").ask("it forgot my allergy").id == "bo"
    with pytest.raises(InputError, match="fits 2 memories"):
        Study.open(store).why("allergy")


def test_an_allergy_that_vanished_between_two_undated_exports(cli, tmp_path):
    first, second = (EXPORTS / "only-a-loss" / name for name in ("february.json", "april.json"))
    asked = [first, "it forgot my allergy in March", "--with", second, "--scope", "anax"]
    found = cli("ask", *asked, "--json", "-o", tmp_path / "dossier.html").json
    assert [found[key] for key in ("match", "id", "status", "cause")] == ["sure", "a2", "vanished", "unknown"]
    assert found["sentence"].startswith("Vanished between the two exports")
    dossier = (tmp_path / "dossier.html").read_text()
    assert ("EpiPen" in dossier, "ZEBRASECRET" in dossier) == (True, False)
    assert "Cause: unknown" in cli("ask", *asked).out


@pytest.fixture
def saved():
    workspace = Workspace()
    store = store_of(memory("a"), memory("b", 10, content="Is allergic to nuts"), memory("c", 20))
    workspace.import_store(store, "s", actor="kim", taken_at=TODAY)
    return workspace


@pytest.mark.slow
def test_why_and_ask_agree_before_and_after_a_decision(saved, cli):
    def both():
        said = [cli(command, "s", "allergy", "--cap", 1, "--json").json for command in ("why", "ask")]
        return {(each["id"], each["status"], each["cause"]) for each in said}

    assert both() == {("b", "evicted", "simulated")}
    saved.apply("s", Policy(cap=2), actor="kim")
    assert both() == {("b", "kept", "recorded")}


def test_a_pin_does_not_move_the_date_of_the_answer(saved):
    saved.undo("s", saved.record("s", "pin", "a", actor="kim"), actor="kim")
    saved.record("s", "pin", "c", actor="kim")
    assert "as of 30 Jun 2026. Kept" in Study.open("s").ask("allergy").reply.simulation


@pytest.mark.slow
def test_an_erased_memory_is_known_by_its_id(saved, cli):
    saved.erase("s", "b", actor="kim", reason="Request 12")
    found = cli("ask", "s", "b", "--json").json
    assert (found["match"], found["status"], found["cause"]) == ("sure", "erased", "recorded")
    assert "by “kim”, as ledger entry 2" in found["sentence"]
    assert "Erased on" in cli("why", "s", "b").out
    assert "1 memory was erased" in cli("ask", "s", "allergy").out


def test_a_dossier_leaves_the_ledgers_reasons_out_unless_asked(saved, cli, tmp_path):
    saved.record("s", "supersede", "b", value="a", actor="kim", reason="As with Ben's shellfish")
    path = tmp_path / "dossier.html"
    for more, holds in (([], False), (["--reasons"], True)):
        assert cli("ask", "s", "allergy", "-o", path, *more).code == 0
        assert ("shellfish" in path.read_text(), saved.head() in path.read_text()) == (holds, True)
