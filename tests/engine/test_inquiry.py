from dataclasses import replace
from datetime import UTC, date, datetime

import polars as pl
import pytest

from builders import TODAY, memory, store_of
from complaint import ALLERGY, CANARIES, write_files
from whyforget.analysis.exports import Export, exports_from
from whyforget.api.loading import load_store
from whyforget.audit.inquiry.answer import inquire, with_simulation
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.matching import fit
from whyforget.audit.inquiry.question import Period, read_question
from whyforget.audit.inquiry.timeline import course, store_on
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.present.report.dossier import dossier


@pytest.fixture
def case(tmp_path):
    return Case(exports_from([load_store(path) for path in write_files(tmp_path)]))


def ask(case, text, scope="ana", policy=None):
    first = inquire(case, read_question(scope, text, case.latest))[0]
    return with_simulation(case, first, policy or Policy())


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("it forgot my allergy in March", "March 2026"),
        ("allergy in November", "November 2025"),
        ("allergy on 3 March 2024", "3 Mar 2024"),
        ("allergy since May", "1 May 2026 to 30 Jun 2026"),
        ("allergy 2026-03-02 2026-03-09", "2 Mar 2026 to 9 Mar 2026"),
        ("it may have lost my allergy", "None"),
    ],
)
def test_dates_are_read_from_the_question(text, period):
    assert str(read_question("", text, TODAY).period) == period


def test_an_impossible_date_is_bad_input():
    with pytest.raises(InputError, match="does not exist"):
        read_question("", "allergy on 31 February", TODAY)


@pytest.mark.parametrize("words", ["allergy", "allergies", "alergy", "allregic", "peanut"])
def test_near_matches(words):
    assert fit(pl.Series([ALLERGY, "Allegedly sings", ""]), words)["found"].to_list() == [1, 0, 0]


@pytest.mark.parametrize(
    ("text", "headline", "cause"),
    [
        (
            "it forgot my allergy in March",
            "Overwritten on 14 Mar 2026: the new wording drops “allergy”",
            "recorded",
        ),
        ("my beagle in March", "Deleted on 20 Mar 2026", "recorded"),
        ("cycling", "Vanished between 27 Feb 2026 and 20 Apr 2026", "unknown"),
        ("tea in March", "Stored throughout March 2026; these files cannot show whether it was", "unknown"),
        ("allergy in February", "Stored throughout February 2026", "unknown"),
        ("tea in May 2026", "Stored until 20 Apr 2026", "unknown"),
        ("Leeds in March", "Not stored until 20 Apr 2026", "recorded"),
        ("penicillin", "A matching memory that names no user was deleted on 9 Mar 2026", "recorded"),
        ("shellfish", "Not found in these files, which cover 5 Jan 2026 to 20 Apr 2026", "unknown"),
        ("???", "Not found", "unknown"),
    ],
)
def test_answers(case, text, headline, cause):
    answer = ask(case, text)
    assert answer.headline.startswith(headline)
    assert (answer.cause, answer.recorded_by) == (cause, "source" if cause == "recorded" else None)


def test_a_simulation_follows_the_evidence(case):
    answer = ask(case, "tea in March", policy=Policy(cap=1))
    assert answer.headline.startswith("Stored throughout")
    assert (answer.cause, answer.recorded_by) == ("simulated", None)
    assert "Evicted" in answer.simulation


def test_an_overwrite_without_a_history_is_not_recorded(tmp_path):
    case = Case(exports_from([load_store(path) for path in write_files(tmp_path)[:2]]))
    answer = ask(case, "allergy")
    assert answer.headline.startswith("Overwritten between 27 Feb 2026 and 20 Apr 2026")
    assert answer.cause == "unknown"


def test_a_memory_missing_from_a_middle_export_was_not_stored_throughout():
    both, one = store_of(memory("a", 200, content="Kayak"), memory("b", 200)), store_of(memory("b", 200))
    dated = zip((both, one, both), (2, 3, 4), strict=True)
    case = Case([Export(store, datetime(2026, month, 15, tzinfo=UTC)) for store, month in dated])
    assert ask(case, "kayak in March", "").remedy == "It came back between 15 Mar 2026 and 15 Apr 2026."
    assert ask(case, "kayak", "").outcome == "stored"


def test_the_store_on_a_date(case):
    def on(*day):
        rows = store_on(case, "ana", Period.of(date(*day)).end, Policy())
        return {id: rest for *rest, id in rows.iter_rows()}

    assert on(2026, 1, 15).keys() == {"tea", "nuts"}
    assert on(2026, 3, 1)["nuts"] == ["kept", "simulated", ALLERGY]
    assert on(2026, 5, 1)["bike"][:2] == ["vanished", "unknown"]
    assert on(2026, 5, 1)["dog"][:2] == ["deleted", "recorded by the source"]


def test_no_dossier_holds_another_users_memory(case):
    answers = inquire(case, read_question("ana", "allergy", case.latest))
    assert [answer.unowned for answer in answers] == [False, True]
    for answer in [*answers, ask(case, "shellfish")]:
        page = dossier(case, answer, course(case, answer, Policy()), head="f00dfeed").decode()
        assert not any(canary in page for canary in CANARIES)
        assert "f00dfeed" in page
    marked = dossier(case, answers[1], pl.DataFrame(), unowned_text=True).decode()
    assert "penicillin" in marked
    assert "may be somebody else" in marked


@pytest.fixture
def held(tmp_path):
    from whyforget.audit.workspace import Workspace

    workspace = Workspace()
    records = [memory("a", 1), memory("b", 30, content="Owns a kayak", derived_from=["a"], authority=0.2)]
    workspace.import_store(store_of(*records, memory("c", 40)), "s", actor="kim", taken_at=TODAY)
    return workspace


def test_why_answers_from_the_ledger(cli, held):
    assert cli("why", "s", "kayak", "--json").json["cause"] == "simulated"
    assert "no decision" in cli("why", "s", "kayak").out
    held.apply("s", Policy(cap=1, tiers={"long_term": 0, "working": 0}), actor="kim")
    found = cli("why", "s", "kayak", "--json").json
    expected = {
        "status": "evicted",
        "cause": "recorded",
        "recorded_by": "whyforget",
        "rank": 3,
        "cap": 1,
        "actor": "kim",
    }
    assert {key: found[key] for key in expected} == expected
    assert sum(term["value"] for term in found["terms"]) == pytest.approx(found["salience"])
    assert found["remedies"][0]["text"] == "cap 3"
    assert "not known to have been enforced" in cli("why", "s", "kayak").out

    case = Case([Export(held.load("s"), TODAY)], held.log("s"))
    answer = with_simulation(
        case, inquire(case, read_question("", "kayak", TODAY))[0], Policy(), held.saved_policy("s")
    )
    assert (answer.outcome, answer.recorded_by) == ("evicted", "whyforget")
    assert "cap 3" in answer.remedy
    assert answer.related == (("Derives from", "“Fact a”"),)
    assert store_on(case, "", TODAY, Policy()).filter(id="b").row(0)[:2] == (
        "evicted",
        "recorded by whyforget",
    )


def test_a_supersession_in_the_ledger_is_not_the_sources(cli, held):
    held.record("s", "supersede", "b", value="a", actor="kim")
    found = cli("why", "s", "b", "--json").json
    assert (found["status"], found["recorded_by"]) == ("superseded", "whyforget")


def test_why_knows_a_memory_that_vanished(cli, held):
    held.import_store(store_of(memory("a", 1)), "s", actor="kim", taken_at=datetime(2026, 8, 1, tzinfo=UTC))
    found = cli("why", "s", "kayak", "--json").json
    assert (found["status"], found["cause"], found["recorded_by"]) == ("vanished", "unknown", None)
    assert "between 30 Jun 2026 and 1 Aug 2026" in found["sentence"]


def test_a_user_with_a_calendar_of_their_own_is_simulated_on_it():
    store = store_of(memory("old", 2000, scope="ana", content="Likes tea"), memory("new", scope="bo"))
    own, shared = (
        ask(Case([Export(replace(store, default_as_of=as_of), None)]), "likes tea")
        for as_of in ("latest-per-scope", "latest")
    )
    assert "as of 7 Jan 2021. Kept" in own.simulation
    assert "as of 30 Jun 2026. Faded" in shared.simulation
