import json

import pytest

from builders import exam_of, jsonl, memory, store_of
from whyforget import InputError, Study

CLAIMS = [memory(f"c{n}", 11 - n) for n in range(1, 11)]
CLAIMS[4] |= {"content": "A very long fifth claim"}
CLAIMS[5] |= {"activity": True}
TEN = Study.open(store_of(*CLAIMS))
FIRST_TO_GO = {"tail": "c10", "head": "c1", "longest": "c5", "weakest": "c6"}


@pytest.fixture
def drift(cli, tmp_path):
    """The naive and the re-derived loop over the ten claims, with a question for each of `needs`."""

    def run(*options, needs=()):
        store, exam = tmp_path / "store.jsonl", tmp_path / "exam.json"
        store.write_text(jsonl(CLAIMS))
        exam.write_text(
            json.dumps({"question": [{"id": f"q{n}", "needs": each} for n, each in enumerate(needs)]})
        )
        found = cli("drift", store, *options, *(["--exam", exam] if needs else []), "--json").json
        return found["naive"], found["rederived"]

    return run


def breaks(loop):
    return [each["breaks_in"] for each in sorted(loop["questions"], key=lambda each: each["id"])]


@pytest.mark.parametrize(("drop", "first"), FIRST_TO_GO.items())
def test_the_same_ratio_passes_or_fails_by_the_rule_that_drops(drift, drop, first):
    for loop in drift("--keep", 0.9, "--rounds", 1, "--drop", drop, needs=[["c10"]]):
        assert [each["id"] for each in loop["lost"]] == [first]
        assert breaks(loop) == [1 if drop == "tail" else None]


def test_each_claim_has_the_round_that_loses_it(drift):
    naive, _ = drift("--rounds", 3)
    assert naive["survivors"] == ["c1", "c2"]
    assert [each["round"] for each in naive["lost"]] == [3, 3, 2, 2, 2, 1, 1, 1]


def test_a_question_breaks_with_its_first_group_and_a_group_with_its_last_memory(drift):
    naive, rederived = drift(needs=[[["c9", "c3"]], ["c1", "c6"], ["nowhere"]])
    assert (breaks(naive), breaks(rederived)) == ([3, 2, 0], [None, None, 0])


@pytest.mark.parametrize("drop", FIRST_TO_GO)
def test_each_naive_round_is_one_summary_of_the_last(drop):
    held = CLAIMS
    for rounds in (1, 2, 3):
        omitted = Study.open(store_of(*held)).summary(drop=drop).record["metadata"]["omits"]
        held = [claim for claim in held if claim["id"] not in omitted]
        assert TEN.drift(rounds=rounds, drop=drop).naive.survivors == [claim["id"] for claim in held]


@pytest.mark.parametrize("drop", FIRST_TO_GO)
def test_an_exported_summary_rederives_under_another_policy_and_date(drop, tmp_path):
    (path := tmp_path / "summary.jsonl").write_bytes(TEN.summary(keep=0.5, drop=drop).jsonl())
    record = json.loads(path.read_text())
    assert (len(record["derived_from"]), len(record["metadata"]["omits"])) == (10, 5)
    assert TEN.replace(policy="file-order", as_of="2030-01-01").rederives(path)
    with pytest.raises(InputError, match="lacks 1 source"):
        Study.open(store_of(*CLAIMS[1:])).rederives(path)


def test_compaction_is_worth_its_loss_only_when_the_cap_binds():
    study = Study.open("sample:priya", cap=12)
    assert "gain nothing" in study.replace(cap=20).summary_worth()[0]
    headline, detail = study.summary_worth()
    assert headline.endswith("a summary of the 6 evicted would keep 4 claims.")
    assert detail.endswith("2 questions have all their evidence, against 1 without it.")


def test_the_command_line_exports_and_checks_a_summary(cli, tmp_path):
    path = tmp_path / "summary.jsonl"
    assert cli("summary", "priya", "--drop", "weakest", "-o", path).code == 0
    assert cli("summary", "priya", "--rederive", path).code == 0
    path.write_text(path.read_text().replace("Weekly", "Daily"))
    assert cli("summary", "priya", "--rederive", path).code == 1


@pytest.mark.parametrize("command", [["summary"], ["drift", "--summariser", "cat"]])
def test_a_result_is_never_written_over_the_store(cli, tmp_path, command):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl(CLAIMS))
    assert cli(command[0], path, *command[1:], "-o", path).code == 2
    assert path.read_text() == jsonl(CLAIMS)


def test_a_question_breaks_beside_the_copy_that_it_needs():
    twins = store_of(memory("a", 2), memory("b", 1, content="Twin"), memory("c", content="Twin"))
    lost = Study.open(twins, exam=exam_of({"id": "q", "needs": ["c"]})).drift(keep=0.4).lost()
    assert lost.select("id", "breaks").rows() == [("b", None), ("c", "q")]


def test_a_short_list_of_losses_has_the_claim_that_breaks_a_question_and_then_the_first_to_go():
    eight = store_of(*(memory(id, 8 - age) for age, id in enumerate("abcdefgh")))
    study = Study.open(eight, exam=exam_of({"id": "q", "needs": ["d"]}))
    lost = study.drift(keep=0.5, rounds=2).lost(3)  # it loses e to h, and then c and d
    assert lost.select("id", "naive", "rederived", "breaks").rows() == [
        ("e", 1, 1, None),
        ("f", 1, 1, None),
        ("d", 2, None, "q"),
    ]
