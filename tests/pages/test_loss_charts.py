import json
import re

from builders import jsonl, memory
from whyforget import Study


def test_the_curves_label_few_enough_rounds_to_read_and_always_the_last(visit):
    page = visit("/compaction?store=priya&keep=0.95")
    for rounds, labelled in ((4, [0, 1, 2, 3, 4]), (7, [0, 2, 4, 7]), (12, [0, 3, 6, 9, 12])):
        figure = json.loads(page.set("Rounds", rounds).chart("drift"))
        assert figure["layout"]["xaxis"]["tickvals"] == labelled
        held = Study.open("sample:priya").drift(keep=0.95, rounds=rounds).naive.claims
        shares = [f"{claims / held[0]:.0%}" for claims in held]
        assert figure["data"][1]["text"] == [share * (at in labelled) for at, share in enumerate(shares)]


def test_the_grid_marks_each_round_and_the_four_rules_are_compared(serve, visit, tmp_path):
    store, exam = tmp_path / "store.jsonl", tmp_path / "exam.toml"
    store.write_text(jsonl([memory("a", 1, content="The longer fact"), memory("b", content="<i>new")]))
    exam.write_text('[[question]]\nid = "q"\ntext = "What is new?"\nneeds = ["b"]')
    serve(store, "--exam", exam)
    page = visit("/compaction?keep=0.5&rounds=2&part=ends")
    (grid,) = (
        node.proto.body for node in page.app.get("html") if '<table class="wf-grid"' in node.proto.body
    )
    assert re.findall(r"--marks: (\d)", grid) == [*"3030", *"1212"]
    assert re.findall('<td title="(.*?)"', grid) == ["never lost"] * 2 + ["lost in round 1"] * 2
    assert "&lt;i&gt;new" in grid
    assert "Dropping the head, the longest or the weakest breaks no question." in page.text


def test_the_weight_slider_shows_the_places_that_recall_gives(visit):
    study, page = Study.open("sample:priya", cap=16), visit("/explore?store=priya&cap=16")
    sent = (json.loads(node.proto.json or "{}") for node in page.app.get("bidi_component"))
    (slider,) = (data for data in sent if "followed" in data and "weight" in data)
    question, followed = page.control("question").value, slider["followed"]
    assert any(one["needed"] for one in followed)
    for step, weight in enumerate(slider["weights"]):
        hits = study.searcher().recall(study.plan(), question, weight=weight, limit=99)["id"]
        places = {id: place for place, id in enumerate(hits, start=1)}
        assert set(hits[:3]) <= {one["id"] for one in followed}
        assert [one["places"][step] for one in followed] == [places.get(one["id"]) for one in followed]
