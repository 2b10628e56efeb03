import re
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from builders import FADING, TODAY, memory, store_of
from complaint import ALLERGY, CANARIES, write_files
from whyforget import InputError, Policy, Study, Workspace


def period_read(text, first=datetime(2024, 1, 1, tzinfo=UTC), last=TODAY):
    """As the dossier gives it, for a store whose memories are of these dates."""
    store = store_of(*({"content": "Kayak", "created_at": at.isoformat()} for at in (first, last)))
    page = Study.open(store).ask(text).dossier().decode()
    return re.search(r"”(?: for ([^”]+))? on the Audit page", page)[1]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Study.open(*write_files(tmp_path_factory.mktemp("case")), scope="ana")


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("it forgot my allergy in March", "March 2026"),
        ("allergy in November", "November 2025"),
        ("allergy on 3 March 2024", "3 Mar 2024"),
        ("allergy since May", "1 May 2026 to 30 Jun 2026"),
        ("allergy since 3 May", "3 May 2026 to 30 Jun 2026"),
        ("allergy since 2026-05-03", "3 May 2026 to 30 Jun 2026"),
        ("allergy 2026-03-02 2026-03-09", "2 Mar 2026 to 9 Mar 2026"),
        ("in March 40 people came", "March 2026"),
        ("in March 12 people came", "March 2026"),
        ("since February 30 people came", "1 Feb 2026 to 30 Jun 2026"),
        ("on March 3.5 kg arrived", "March 2026"),
        ("on March 12 we met", "12 Mar 2026"),
        ("we met on March 3rd", "3 Mar 2026"),
        ("on 29 February we met", "29 Feb 2024"),
        ("in 45 march events", None),
        ("order 2026-45-99 and part 0000-01-01", None),
        ("it may have lost my allergy", None),
        ("my birthday is on 9 September", None),
    ],
)
def test_dates_are_read_from_the_question(text, period):
    assert period_read(text) == period


def test_a_month_with_no_year_is_never_before_the_store_began():
    span = (datetime(2026, 1, 5, tzinfo=UTC), datetime(2026, 2, 25, tzinfo=UTC))
    assert period_read("allergy in March", *span) == "March 2026"


def test_a_number_after_a_month_is_searched_for_like_any_word(cli):
    found = cli("ask", "priya", "it forgot that in March 40 people came", "--json")
    assert "40 people came" in found.json["why"]


@pytest.mark.parametrize("method", ["changes", "flapping"])
def test_a_single_export_has_no_past_to_show(method):
    with pytest.raises(InputError):
        getattr(Study.open("sample:priya"), method)()


def test_an_impossible_date_is_bad_input():
    with pytest.raises(InputError, match="does not exist"):
        period_read("allergy on 31 February")


def test_near_matches():
    study = Study.open(store_of(memory("a", content=ALLERGY), memory("b", content="Allegedly sings")))
    for words in ("allergy", "allergies", "alergy", "allregic", "peanut", "allergy since 2026-05-03"):
        answer = study.ask(words)
        assert (answer.match, [each["id"] for each in answer.candidates]) == ("sure", ["a"]), words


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
        ("tea in March", "Stored throughout March 2026; these files cannot show whether it was", "simulated"),
        ("allergy in February", "Stored throughout February 2026", "simulated"),
        ("tea in May 2026", "Stored until 20 Apr 2026 (estimated)", "simulated"),
        ("Leeds in March", "Not stored until 20 Apr 2026", "recorded"),
        ("penicillin", "A matching memory that names no user was deleted on 9 Mar 2026", "recorded"),
        (
            "shellfish",
            "Not found in these files, which cover 5 Jan 2026 to 20 Apr 2026 (estimated)",
            "unknown",
        ),
        ("???", "Not found", "unknown"),
    ],
)
def test_answers(case, text, headline, cause):
    answer = case.ask(text)
    assert answer.sentence.startswith(headline)
    assert answer.cause == cause


def test_a_simulation_follows_the_evidence(case):
    answer = case.replace(cap=1).ask("tea in March")
    assert answer.sentence == "Stored throughout March 2026, but a cap of 1 memory would evict it."
    assert (answer.status, answer.cause, answer.why.recorded_by) == ("evicted", "simulated", None)


def test_an_overwrite_without_a_history_is_not_recorded(tmp_path):
    answer = Study.open(*write_files(tmp_path)[:2], scope="ana").ask("allergy")
    assert answer.sentence.startswith("Overwritten between 27 Feb 2026 and 20 Apr 2026")
    assert answer.cause == "unknown"


@pytest.mark.slow
def test_a_memory_missing_from_a_middle_export_was_not_stored_throughout():
    both, one = store_of(memory("a", 200, content="Kayak"), memory("b", 200)), store_of(memory("b", 200))
    for store, month in zip((both, one, both), (2, 3, 4), strict=True):
        Workspace().import_store(store, "s", actor="kim", taken_at=datetime(2026, month, 15, tzinfo=UTC))
    study = Study.open("s")
    assert study.ask("kayak in March").reply.remedy == "It came back between 15 Mar 2026 and 15 Apr 2026."
    assert study.ask("kayak").status == "kept"


def test_what_a_user_has_lost_comes_worst_first(case):
    lost = case.dossier().memories.filter(state="lost")
    assert lost["status", "id"].rows() == [("overwritten", "nuts"), ("vanished", "bike"), ("deleted", "dog")]
    assert [cause == "unknown" for cause in lost["cause"]] == [False, True, False]
    assert set(case.replace(as_of=date(2026, 1, 15)).dossier().memories["id"]) == {"tea", "nuts"}


@pytest.mark.slow
def test_no_dossier_holds_another_users_memory(case):
    unowned = case.ask("penicillin")
    assert unowned.is_unowned
    for answer in (
        case.ask("allergy"),
        unowned,
        case.ask("shellfish"),
        case.replace(scope=None).ask("allergy"),
    ):
        assert not any(canary in answer.dossier().decode() for canary in CANARIES)
    marked = unowned.dossier(unowned_text=True).decode()
    assert "penicillin" in marked
    assert "may be somebody else" in marked


@pytest.fixture
def held(tmp_path):
    workspace = Workspace()
    records = [memory("a", 1), memory("b", 30, content="Owns a kayak", derived_from=["a"], authority=0.2)]
    workspace.import_store(store_of(*records, memory("c", 40)), "s", actor="kim", taken_at=TODAY)
    return workspace


@pytest.mark.slow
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
    assert found["remedies"][0]["text"] == "a cap of 3 memories"
    assert "not known to have been enforced" in cli("why", "s", "kayak").out

    answer = Study.open("s").ask("it forgot my kayak")
    assert (answer.status, answer.why.recorded_by) == ("evicted", "whyforget")
    assert "a cap of 3 memories" in answer.reply.remedy
    assert answer.reply.related == (("Derives from", "“Fact a”"),)
    assert Study.open("s").dossier().memories["status", "cause"].row(0) == (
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
        Study.open(replace(store, default_as_of=as_of), policy=FADING, scope="ana").ask("likes tea").reply
        for as_of in ("latest-per-scope", "latest")
    )
    assert "as of 7 Jan 2021. Kept" in own.simulation
    assert "as of 30 Jun 2026. Faded" in shared.simulation
