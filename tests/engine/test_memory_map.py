from datetime import timedelta
from itertools import pairwise

import pytest

from builders import FADING, POLICY_NAMES, jsonl, memory
from whyforget import Study
from whyforget_dashboard import memory_map
from whyforget_dashboard.frames import cap_frame, question_frames
from whyforget_dashboard.memory_map import map_frame, trail


def of_its_user(study):
    return study.replace(scope=study.store.one_scope(None))


@pytest.fixture(scope="module")
def priya():
    return Study.open("sample:priya", scope="priya")


@pytest.mark.parametrize("policy", POLICY_NAMES)
@pytest.mark.parametrize("store", ["priya", "coding-agent"])
def test_under_any_policy_each_live_memory_is_on_the_map_and_the_cut_parts_them(store, policy):
    study = of_its_user(Study.open(f"sample:{store}", policy=policy))
    study = study.replace(cap=max(1, study.ranking.full_cap // 2))
    marks, cut = map_frame(study)["marks"], cap_frame(study)["cut"]
    assert len(marks) == study.ranking.live_count
    assert all(0 <= mark["x"] <= 1 and 0 <= mark["y"] <= 1 for mark in marks)
    for mark in marks:
        if mark["needs_cap"] is not None and not mark["pinned"]:
            assert mark["y"] >= cut if mark["needs_cap"] <= study.cap else mark["y"] <= cut
    path = trail(study, study.ranking.live("id")["id"][-1])
    assert all(0 <= x <= 1 and 0 <= y <= 1 for x, y in [*path["past"], *path["future"]])


def test_the_first_label_is_the_needed_memory_that_has_just_gone(priya):
    first, *_ = cap_frame(priya.replace(cap=16))["memories"]
    assert (first["text"], first["needs_cap"]) == ("Priya does not eat meat", 17)


def test_a_trail_passes_where_the_map_of_a_later_date_puts_the_memory(priya):
    later = trail(priya.replace(as_of=priya.ranking.as_of + timedelta(days=100)), "m03")
    future = trail(priya, "m03")["future"]
    before, after = next(pair for pair in pairwise(future) if pair[1][0] >= later["x"])
    assert before[1] >= later["y"] >= after[1]
    assert future[0][1] > map_frame(priya)["floor"] > later["y"]


def test_a_trail_ends_at_a_confirmation_and_never_turns_back(priya):
    now, earlier = trail(priya, "m03"), trail(priya.replace(as_of="2025-10-01"), "m03")
    for path in (now, earlier):
        ages = [x for x, _ in [*path["past"], *path["future"]]]
        assert ages == sorted(ages)
    assert [(reset["x"], reset["date"]) for reset in now["resets"]] == [(0, "14 Dec 2025")]
    assert [(reset["x"], reset["y"]) for reset in earlier["resets"]] == earlier["future"][-1:]


def test_a_retired_memory_has_no_trail_and_an_empty_date_no_marks(priya):
    assert trail(priya, priya.plan().memories.filter(status="superseded")["id"][0]) is None
    early = priya.replace(as_of="2001-01-01")
    assert (map_frame(early)["marks"], cap_frame(early)["cut"]) == ([], None)


def test_density_counts_every_memory_once(monkeypatch, tmp_path):
    monkeypatch.setattr(memory_map, "MOST_MARKS", 10)
    (path := tmp_path / "s.jsonl").write_text(jsonl([memory(f"m{n}", 9 * n) for n in range(60)]))
    study = of_its_user(Study.open(path, policy=FADING))
    cells = map_frame(study)["cells"]
    assert sum(cell[2] for cell in cells) == 60
    assert sum(cell[3] for cell in cells) == study.plan().counts["faded"] > 0


def test_a_weight_that_recalls_the_wrong_memory_is_named_whichever_question_is_in_view(priya):
    warnings = question_frames(priya, "Who is Miso?")["warnings"]
    assert warnings[0] is None
    assert "the employer question recall the wrong memory first: “Weekly report" in warnings[-1]


@pytest.fixture
def undated(tmp_path):
    (path := tmp_path / "MEMORY.md").write_text("".join(f"- Note {number}\n" for number in range(280)))
    return path


def test_undated_memories_that_tie_are_spread_by_rank(undated):
    study = of_its_user(Study.open(undated, cap=70))
    marks, cut = map_frame(study)["marks"], cap_frame(study)["cut"]
    assert len({mark["y"] for mark in marks}) == 280
    assert sum(mark["y"] > cut for mark in marks) == 70


def test_strengths_that_fall_with_file_order_fill_the_height(undated):
    study = of_its_user(Study.open(undated, policy="claude-code"))
    assert map_frame(study)["marks"][140]["y"] > 0.2


def test_a_cap_in_lines_is_explained_by_the_running_total(undated):
    study = Study.open(undated, policy="file-order").replace(changes={"cap": 200, "unit": "lines"})
    assert "brings the total to 201 lines, past a cap of 200 lines" in study.why("Note 200").sentence
