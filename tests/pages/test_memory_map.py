"""What Explore sends to its map and its sliders."""

import random
from datetime import timedelta
from itertools import pairwise

import pytest

from builders import POLICY_NAMES, jsonl, memory
from whyforget import Study


def cut(page):
    return page.live("verdict")["frame"]["cut"]


def trail(page):
    return page.live("verdict")["followed"]


def test_under_any_policy_each_live_memory_is_on_the_map_and_the_cut_parts_them(visit):
    for store, policy in [*(("priya", name) for name in POLICY_NAMES), ("coding-agent", "default")]:
        ranking = Study.open(store, policy=policy).ranking
        live, cap = ranking.memories.drop_nulls("rank").sort("rank"), max(1, ranking.full_cap // 2)
        page = visit(f"/?store={store}&policy={policy}&cap={cap}&memory={live['id'][-1]}")
        marks, line = page.live("map")["marks"], cut(page)
        assert len(marks) == live.height, policy
        for mark in marks:
            if mark["needs_cap"] is not None and not mark["pinned"]:
                assert mark["y"] >= line if mark["needs_cap"] <= cap else mark["y"] <= line, policy
        places = [*((mark["x"], mark["y"]) for mark in marks), *trail(page)["past"], *trail(page)["future"]]
        assert all(0 <= x <= 1 and 0 <= y <= 1 for x, y in places), policy


def test_the_first_label_is_the_needed_memory_that_has_just_gone(visit):
    first, *_ = visit("/?cap=16").live("verdict")["frame"]["memories"]
    assert ("meat" in first["text"], first["needs_cap"]) == (True, 17)


def test_a_trail_passes_where_later_maps_put_the_memory_and_ends_at_a_confirmation(visit):
    page, then = visit("/?memory=m03"), Study.open("priya").ranking.as_of + timedelta(days=100)
    now = trail(page)
    earlier, later = (trail(visit(f"/?memory=m03&as_of={day}")) for day in ("2025-10-01", then.date()))
    before, after = next(pair for pair in pairwise(now["future"]) if pair[1][0] >= later["x"])
    assert before[1] >= later["y"] >= after[1]
    assert now["future"][0][1] > page.live("map")["floor"] > later["y"]
    for path in (now, earlier):
        ages = [x for x, _ in [*path["past"], *path["future"]]]
        assert ages == sorted(ages)
    assert [(reset["x"], reset["date"]) for reset in now["resets"]] == [(0, "14 Dec 2025")]
    assert [[reset["x"], reset["y"]] for reset in earlier["resets"]] == earlier["future"][-1:]


def test_a_retired_memory_has_no_trail_and_an_empty_date_no_marks(visit):
    retired = Study.open("priya").memories().filter(status="superseded")["id"][0]
    assert trail(visit(f"/?memory={retired}")) is None
    early = visit("/?as_of=2001-01-01")
    assert (early.live("map")["marks"], cut(early)) == ([], None)


def test_density_counts_every_memory_once(serve, visit, tmp_path):
    (path := tmp_path / "s.jsonl").write_text(jsonl([memory(f"m{n}", n / 3) for n in range(1600)]))
    serve(path, "--fade")
    page = visit()
    cells = page.live("map")["cells"]
    assert sum(cell[2] for cell in cells) == 1600
    assert sum(cell[3] for cell in cells) == page.live("verdict")["frame"]["faded"] > 0


def test_a_weight_that_recalls_the_wrong_memory_is_named_whichever_question_is_in_view(visit):
    warnings = visit().type("question", "Who is Miso?").live("weight")["warnings"]
    assert warnings[0] is None
    assert "the employer question recall the wrong memory first: “Weekly report" in warnings[-1]


@pytest.fixture
def undated(tmp_path):
    (path := tmp_path / "MEMORY.md").write_text("".join(f"- Note {number}\n" for number in range(280)))
    return path


def test_undated_memories_fill_the_height_whether_they_tie_or_fall_with_file_order(serve, visit, undated):
    serve(undated)
    page = visit("/?cap=70")
    heights = [mark["y"] for mark in page.live("map")["marks"]]
    assert (len(set(heights)), sum(y > cut(page) for y in heights)) == (280, 70)
    assert page.choose("name", "claude-code").live("map")["marks"][140]["y"] > 0.2


def test_a_cap_in_lines_is_explained_by_the_running_total(undated):
    study = Study.open(undated, policy="file-order", changes={"cap": 200, "unit": "lines"})
    assert "brings the total to 201 lines" in study.why("Note 200").sentence


def test_the_weight_slider_puts_each_hit_where_a_recall_does(serve, visit, tmp_path):
    rng, words = random.Random(1), ["cat", "milk", "tea", "bike", "oboe"]
    notes = [memory(f"m{n}", rng.choice([0, 99]), content=" ".join(rng.sample(words, 2))) for n in range(14)]
    (path := tmp_path / "s.jsonl").write_text(jsonl(notes))
    (exam := tmp_path / "e.json").write_text(
        '{"question": [{"id": "q", "text": "cat milk", "needs": ["m1", "m7", "m9"]}]}'
    )
    serve(path, "--exam", exam, "--cap", 11)
    sent, study = visit().live("weight"), Study.open(path, cap=11, changes={"recall.pool": 14})
    followed = {one["id"]: one for one in sent["followed"]}
    assert {id for id, one in followed.items() if one["needed"]} == {"m1", "m7", "m9"}
    for step, weight in list(enumerate(sent["weights"]))[::4]:
        hits = study.searcher().recall(study.plan(), "cat milk", weight=weight, limit=14)["id"]
        places = {id: place for place, id in enumerate(hits, start=1)}
        assert set(hits[:3]) <= followed.keys()
        assert all(one["places"][step] == places.get(id) for id, one in followed.items())
