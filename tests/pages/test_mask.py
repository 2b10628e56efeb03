"""Every private word of this store holds a canary. None may be sent to the browser while Mask is on."""

import json
import re

import pytest

from builders import jsonl
from whyforget import ReadOptions, Workspace, load_exam, load_store

CANARY = re.compile(rb"canary.{0,60}", re.IGNORECASE | re.DOTALL)
USER = "canary-user-1"
SECTIONS = {
    "explore": [None],
    "choose": ["Answer", "Exam", "Time", "Defend"],
    "audit": ["Ask", "Changes", "Ledger"],
    "compaction": ["Which facts", "Summary", "Lineage", "Summariser"],
    "policies": ["Compare", "Lifespans", "Recall"],
    "store": [None],
}
TEXTS = [
    "is allergic to nuts",
    "likes tea",
    "likes tea",
    "always wants metric units",
    "has a dog",
    "ran today",
]


def records(users, texts):
    for user in (f"canary-user-{number}" for number in range(users)):
        for number, text in enumerate(texts):
            yield {
                "scope": user,
                "id": f"{user}-{number}",
                "content": f"Canary {text}.",
                "topic": f"canary-topic-{number}",
                "created_at": f"2025-0{number + 1}-01",
                "derived_from": [f"{user}-0", "canary-gone"] if number == 4 else None,
            }


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mask")
    held = Workspace(str(folder / "workspace"))
    for texts in ([*TEXTS, "moved house"], [*TEXTS[:-1], "swam today"]):
        path = folder / "canary.jsonl"
        path.write_text("\n".join(map(json.dumps, records(10, texts))))
        store = load_store(path, options=ReadOptions(infer=False))
        held.import_store(store, "bot", actor="canary-auditor", reason="canary reason")
    held.record("bot", "use", f"{USER}-1", actor="canary-auditor", scope=USER, reason="canary reason")
    questions = [
        {"id": f"canary-q{number}", "scope": USER, "text": f"Canary {text}?", "needs": [need]}
        for number, (text, need) in enumerate(
            [
                ("nuts", f"{USER}-0"),
                ("dog", f"{USER}-4"),
                ("tea", f"{USER}-1"),
                ("cat", {"contains": "canary cat"}),
            ]
        )
    ]
    rules = [{"id": "canary-rule", "contains": "allergic"}, {"id": "canary-idle", "contains": "canary fish"}]
    exam = folder / "canary-exam.json"
    exam.write_text(json.dumps({"question": questions, "must_keep": rules}))
    assert len(load_exam(str(exam)).questions) == 4
    return "bot", "--exam", exam, "--workspace", folder / "workspace"


@pytest.fixture(autouse=True)
def _serve_the_canaries(serve, workspace):
    serve(*workspace)


@pytest.mark.parametrize("scope", ["", f"&scope={USER}"])
def test_no_page_sends_a_private_word_while_masked(visit, scope):
    leaks = {}
    for path, sections in SECTIONS.items():
        page = visit(f"/{path}?cap=2{scope}")
        for section in sections:
            if section:
                page.section(section)
            if section == "Answer":
                page.choose("grounds", "What each cap costs")
            if section == "Ask":
                page.set("What was forgotten?", "it forgot my tea")
            assert CANARY.search(page.unfold().sent), section
            page.set("Mask", True)
            if section == "Ask":
                page.set("What was forgotten?", "it forgot my tea")
            if found := CANARY.findall(page.sent + page.unfold().sent):
                leaks[path, section] = found[:3]
            page.set("Mask", False)
    assert not leaks


def test_masking_changes_no_figure_and_leaves_no_placeholder_behind(visit):
    page = visit(f"/?cap=2&scope={USER}").unfold("All memories")
    real = page.app.dataframe[-1].value
    masked = page.set("Mask", True).app.dataframe[-1].value
    assert masked.select_dtypes("number").equals(real.select_dtypes("number"))
    assert masked["content"].str.fullmatch(r"Text \d+").all()
    assert masked["content"].nunique() == real["content"].nunique()
    assert page.set("Mask", False).app.dataframe[-1].value.equals(real)
    assert not re.search(rb"(Text|Id) \d", page.unfold().sent)


def test_a_masked_address_names_nobody_and_reopens_the_same_view(visit):
    page = visit(f"/?cap=2&scope={USER}&memory={USER}-3&mask=True")
    assert not CANARY.search(page.sent)
    again = visit(page.address)
    assert again.control("Mask").value
    assert f"scope={USER}&memory={USER}-3" in again.set("Mask", False).address


def test_a_mark_made_while_masked_holds_the_real_text(visit):
    page = visit(f"/?cap=2&scope={USER}&memory={USER}-3&mask=True")
    page.unfold("Adjust")
    assert not CANARY.search(page.choose(page.offering("Must-keep"), "Must-keep").sent)
    page.set("Mask", False).go_to("choose").section("Exam").choose("exam-way", "Edit or remove")
    assert "Canary always wants metric units." in page.control("Question to edit").options[-1]


def test_an_upload_is_masked_from_the_moment_it_is_read(visit, tmp_path):
    path = tmp_path / "canary.jsonl"
    path.write_text(jsonl([*records(1, TEXTS), {"content": "Canary", "canary-column": "canary"}]))
    page = visit("/?cap=2&mask=True").upload("Store files", path)
    assert not CANARY.findall(page.sent)
    for name in SECTIONS:
        assert not CANARY.findall(page.go_to(name).unfold().sent), name
    assert b"canary.jsonl (uploaded)" in page.set("Mask", False).sent


def test_an_upload_that_cannot_be_read_is_masked_too(visit, tmp_path):
    path = tmp_path / "canary.csv"
    path.write_text("canary-words,created_at\nCanary sings,canary day\n")
    page = visit("/?cap=2&mask=True").upload("Store files", path)
    assert not CANARY.findall(page.sent)
    assert "canary" in page.set("Mask", False).errors[0]


def test_a_summarisers_result_is_masked(visit, cli, tmp_path):
    store, result = tmp_path / "canary.jsonl", tmp_path / "result.json"
    store.write_text(jsonl(records(1, TEXTS)))
    (program := tmp_path / "canary-word").write_text("#!/bin/sh\nsed '$d'\n")
    program.chmod(0o700)
    assert cli("drift", store, "--summariser", program, "-o", result).code == 0
    page = visit("/compaction?cap=2&section=Summariser").upload("Open a saved result", result)
    assert b"canary-word" in page.sent
    assert not CANARY.findall(page.set("Mask", True).sent)


def test_the_mask_holds_while_a_slider_moves(visit):
    page = visit("/compaction?store=priya&mask=True").set("Rounds", 5)
    assert "3 of 26" in page.text
    assert b"Text " in page.sent
    assert b"Priya" not in page.sent


def test_placeholders_keep_their_numbers_through_the_tour(visit):
    page = (
        visit(f"/audit?cap=2&scope={USER}&mask=True&section=Changes").go_to("explore").unfold("All memories")
    )
    before = page.app.dataframe[-1].value
    assert page.press("Tour").press("End").unfold("All memories").app.dataframe[-1].value.equals(before)
