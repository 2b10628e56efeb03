"""Every private word of this store holds a canary. None may be sent to the browser while Mask is on."""

import json
import re
import sys
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

import whyforget_dashboard
from builders import jsonl
from whyforget.api.launch import VARIABLE, Launch
from whyforget.api.loading import load_exam, read_as_given
from whyforget.audit.workspace import Workspace
from whyforget.compaction.saved_run import read_run
from whyforget.formats.text.file import File
from whyforget.model.reading import ReadOptions

APP = Path(whyforget_dashboard.__file__).with_name("app.py")
CANARY = re.compile(rb".{0,60}canary.{0,30}", re.IGNORECASE | re.DOTALL)
USER = "canary-user-1"
SECTIONS = {
    "explore": [None],
    "choose": ["Answer", "Cost", "Exam", "Time", "Defend"],
    "audit": ["Ask", "Changes", "Ledger"],
    "compaction": ["Which facts", "Which end", "Summary", "Lineage", "Summariser"],
    "policies": ["Compare", "Lifespans", "Time", "What if", "Recall"],
    "store": [None],
}
FOLDED = (
    *("all-memories", "inferred", "exam-top", "finding-duplicate"),
    *("opening", "saving", "protect", "all-weights", "all-moves", "try-0", "add-a-type"),
)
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
        path.write_text("\n".join(map(json.dumps, records(30, texts))))
        store = read_as_given([str(path)], ReadOptions())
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
    return Launch(store="bot", exam=str(exam), workspace=str(folder / "workspace"))


@pytest.fixture
def new_app(workspace, monkeypatch):
    monkeypatch.setenv(VARIABLE, workspace.model_dump_json())

    def forget_the_dashboard():
        # It reads its launch, and registers its live controls, once for each import.
        for name in [name for name in sys.modules if name.startswith("whyforget_dashboard.")]:
            del sys.modules[name]
            vars(whyforget_dashboard).pop(name.split(".")[1], None)
        st.cache_resource.clear()

    def open_app(**address):
        forget_the_dashboard()
        app = AppTest.from_file(str(APP), default_timeout=120)
        app.query_params.update({"cap": "2", **address})
        return app.run()

    yield open_app
    forget_the_dashboard()


def sent(app):
    """Every element as it goes to the browser, with tables' bytes and charts' JSON, and the address."""
    assert not app.exception, app.exception[0].message
    protos = [node.proto for node in app._tree if getattr(node, "proto", None) is not None]
    return b"\n".join([*(proto.SerializeToString() for proto in protos), repr(app.query_params).encode()])


def visit(app, page, section=None):
    app._page_hash = calc_hash(page)
    app.session_state["view"].section = section
    for key in FOLDED:
        app.session_state[key] = True
    return sent(app._run())


@pytest.mark.parametrize("scope", [None, USER])
def test_no_page_sends_a_private_word_while_masked(new_app, scope):
    app = new_app(**({"scope": scope} if scope else {}))
    view, leaks = app.session_state["view"], {}
    for page, sections in SECTIONS.items():
        for section in sections:
            if section == "Ask":
                visit(app, page, section)
                app.session_state["asked"].text = "it forgot my tea"
            view.mask = False
            assert CANARY.search(visit(app, page, section))
            view.mask = True
            if found := CANARY.findall(visit(app, page, section)):
                leaks[page, section] = found[:3]
    assert not leaks, "\n".join(f"{place}: {found}" for place, found in leaks.items())


def test_masking_changes_no_figure_and_leaves_no_placeholder_behind(new_app):
    app = new_app(scope=USER)

    def table():
        visit(app, "explore")
        return app.dataframe[-1].value

    real = table()
    app.toggle("mask").set_value(True).run()
    masked = table()
    assert masked.select_dtypes("number").equals(real.select_dtypes("number"))
    assert masked["content"].str.fullmatch(r"Text \d+").all()
    assert masked["content"].nunique() == real["content"].nunique()
    app.toggle("mask").set_value(False).run()
    assert table().equals(real)
    assert not re.search(rb"(Text|Id) \d", visit(app, "explore"))


def test_a_masked_address_names_nobody_and_reopens_the_same_view(new_app):
    app = new_app(scope=USER, memory=f"{USER}-3", mask="True")
    assert not CANARY.search(sent(app))
    view = new_app(**app.query_params).session_state["view"]
    assert (view.mask, view.scope, view.memory) == (True, USER, f"{USER}-3")


def test_a_mark_made_while_masked_holds_the_real_text(new_app):
    app = new_app(scope=USER, memory=f"{USER}-3", mask="True")
    (marks,) = (group for group in app.get("button_group") if group.key.startswith("mark-"))
    marks.set_value("must-keep").run()
    assert "Canary always wants metric units." in app.session_state["view"].exam.questions[-1].text
    assert not CANARY.search(sent(app))


def test_an_upload_is_masked_from_the_moment_it_is_read(new_app):
    app = new_app(mask="True")
    view = app.session_state["view"]
    lines = jsonl([*records(1, TEXTS), {"content": "Canary", "canary-column": "canary"}])
    view.pending = sys.modules["whyforget_dashboard.state.view"].Upload(
        [File("canary.jsonl", lines.encode())]
    )
    for page in SECTIONS:
        assert not CANARY.findall(visit(app, page)), page
    view.mask = False
    assert b"canary.jsonl (uploaded)" in visit(app, "store")


def test_an_upload_that_cannot_be_read_is_masked_too(new_app):
    app = new_app(mask="True")
    view = app.session_state["view"]
    table = File("canary.csv", b"canary-words,created_at\nCanary sings,canary day\n")
    view.pending = sys.modules["whyforget_dashboard.state.view"].Upload([table])
    assert not CANARY.findall(visit(app, "explore"))
    view.mask = False
    assert CANARY.search(visit(app, "explore").split(b"wf-error")[1][:200])


def test_a_summarisers_result_is_masked(new_app, cli, tmp_path):
    store, result = tmp_path / "canary.jsonl", tmp_path / "result.json"
    store.write_text(jsonl(records(1, TEXTS)))
    assert cli("drift", store, "--summariser", "sed -e $d -e /canary-word/d", "-o", result).code == 0
    app = new_app()
    app.session_state["summariser run"] = read_run(File.read(result))
    assert b"canary-word" in visit(app, "compaction", "Summariser")
    app.session_state["view"].mask = True
    assert not CANARY.findall(visit(app, "compaction", "Summariser"))
