import json
import re
from dataclasses import replace

import pytest

from builders import exam_of, jsonl, memory, store_of
from whyforget import InputError, cut, drift, grade, load_policy, load_store, rank
from whyforget.compaction.loops import (
    DROP_RULES,
    breaking_rounds,
    claims_of,
    compact,
    lost_rounds,
    rule_costs,
    rule_costs_sentence,
)
from whyforget.compaction.summary import rederive, summarise, worth_sentence
from whyforget.present.charts.compaction import claim_grid

CLAIMS = [memory(f"c{n}", 11 - n) for n in range(1, 11)]
CLAIMS[4] |= {"content": "A very long fifth claim"}
CLAIMS[5] |= {"activity": True}
TEN = rank(store_of(*CLAIMS))


def breaks(needs, **settings):
    loops = drift(TEN, **settings)
    grading = grade(TEN, exam_of({"id": "q", "needs": needs}))
    return [breaking_rounds(loop, grading)["breaks_in"][0] for loop in (loops.naive, loops.rederived)]


def test_the_same_ratio_passes_or_fails_by_the_end_that_is_dropped():
    assert breaks(["c10"], keep=0.7, rounds=1, drop="tail") == [1, 1]
    assert breaks(["c10"], keep=0.7, rounds=1, drop="head") == [None, None]


def test_each_claim_has_the_round_that_loses_it():
    assert lost_rounds(drift(TEN, rounds=3).naive)["lost_in"].to_list() == [
        None,
        None,
        3,
        3,
        2,
        2,
        2,
        1,
        1,
        1,
    ]


def test_a_question_breaks_with_its_first_group_and_a_group_with_its_last_memory():
    assert breaks([["c9", "c3"]]) == [3, None]
    assert breaks(["c1", "c6"]) == [2, None]
    assert breaks(["nowhere"]) == [0, 0]


def test_four_rules_leave_different_survivors():
    ends = rule_costs(TEN, grade(TEN, exam_of({"id": "q", "needs": ["c10"]})), 0.9)
    lost = {end.drop: end.lost["id"].to_list() for end in ends}
    assert lost == {"tail": ["c10"], "head": ["c1"], "longest": ["c5"], "weakest": ["c6"]}
    assert rule_costs_sentence(ends).endswith(
        "Dropping the head, the longest or the weakest breaks no question."
    )


@pytest.mark.parametrize("drop", DROP_RULES)
def test_an_exported_summary_rederives_under_another_policy_and_date(drop):
    summary = summarise(cut(TEN), keep=0.5, drop=drop)
    record = json.loads(summary.jsonl())
    assert len(record["derived_from"]) == 10
    assert record["metadata"]["omits"] == summary.omitted["id"].to_list()
    assert rederive(record, rank(TEN.store, load_policy("file-order"), as_of="2030-01-01")) == summary.text
    with pytest.raises(InputError, match="lacks 1 source"):
        rederive(record, rank(store_of(*CLAIMS[1:])))


def test_compaction_is_worth_its_loss_only_when_the_cap_binds():
    store = load_store("priya")
    ranking = rank(store)
    grading = grade(ranking, store.exam)
    assert "gain nothing" in worth_sentence(cut(ranking, 20), grading, keep=0.7, drop="tail")[0]
    headline, detail = worth_sentence(cut(ranking, 12), grading, keep=0.7, drop="tail")
    assert headline.endswith("A summary of the 6 evicted would keep 4 claims.")
    assert detail.endswith("2 with it, 1 without.")


@pytest.mark.slow
def test_the_command_line_exports_and_checks_a_summary(cli, tmp_path):
    path = tmp_path / "summary.jsonl"
    assert cli("summary", "priya", "--drop", "weakest", "-o", path).code == 0
    assert cli("summary", "priya", "--rederive", path).code == 0
    path.write_text(path.read_text().replace("Weekly", "Daily"))
    assert cli("summary", "priya", "--rederive", path).code == 1
    assert cli("drift", "priya", "--json").json["naive"]["questions"][0] == {"id": "employer", "breaks_in": 1}


@pytest.mark.parametrize("command", [["summary"], ["drift", "--summariser", "cat"]])
def test_a_result_is_never_written_over_the_store(cli, tmp_path, command):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl(CLAIMS))
    assert cli(command[0], path, *command[1:], "-o", path).code == 2
    assert path.read_text() == jsonl(CLAIMS)


@pytest.mark.parametrize("drop", DROP_RULES)
@pytest.mark.parametrize("keep", [0.3, 0.7, 1])
def test_each_naive_round_is_one_compaction_of_the_last(drop, keep):
    held, naive = claims_of(TEN), drift(TEN, keep=keep, rounds=5, drop=drop).naive
    for number in range(1, 6):
        held, _ = compact(held, keep, drop)
        assert naive.held(number)["id"].equals(held["id"])


def test_a_question_breaks_beside_the_copy_that_it_needs():
    twins = rank(store_of(memory("a", 2), memory("b", 1, content="Twin"), memory("c", content="Twin")))
    result = drift(twins, keep=0.4)
    lost = replace(result, grading=grade(twins, exam_of({"id": "q", "needs": ["c"]}))).lost()
    assert lost.select("id", "breaks").rows() == [("b", None), ("c", "q")]


def test_a_short_list_of_losses_has_the_claim_that_breaks_a_question_and_then_the_first_to_go():
    eight = rank(store_of(*(memory(id, 8 - age) for age, id in enumerate("abcdefgh"))))
    result = drift(eight, keep=0.5, rounds=2)  # loses e to h, and then c and d
    graded = replace(result, grading=grade(eight, exam_of({"id": "q", "needs": ["d"]})))
    assert graded.lost(3).select("id", "naive", "rederived", "breaks").rows() == [
        ("e", 1, 1, None),
        ("f", 1, 1, None),
        ("d", 2, None, "q"),
    ]


def test_the_grid_marks_each_round_and_keeps_text_as_text():
    pair = rank(store_of(memory("a", 1), memory("b", content="<i>new")))
    grid = claim_grid(drift(pair, keep=0.5, rounds=2))
    assert re.findall(r"--marks: (\d)", grid) == [*"3030", *"1212"]
    assert re.findall('<td title="(.*?)"', grid) == ["never lost"] * 2 + ["lost in round 1"] * 2
    assert "&lt;i&gt;new" in grid
