"""No command, document or page gives away a password or a key, or the start of one."""

import json
import re
import stat

import pytest
from langgraph.store.sqlite import SqliteStore

from builders import jsonl, memory

PASSWORD, KEY, OLD = "Zq7hunter99x", "sk-Zq7" + "a1B2c3D4" * 5, "Zq7former11y"
LEAK = re.compile(r"Zq7.{0,60}")
ID = "wifi-password-20250101"
TEXTS = {
    ID: f"The wifi password is {PASSWORD}",
    "m1": f"The service is called with {KEY}",
    # Wherever a line is cut short, the cut falls within one of these keys.
    **{f"m{width}": f"{'word ' * (width // 5)}{KEY} opens it" for width in range(10, 240, 15)},
    "tea": "Likes tea",
}


def records(texts):
    return jsonl(
        {"id": id, "scope": "ann", "content": text, "created_at": f"2025-01-{day + 1:02}"}
        | ({"derived_from": [ID, "m1"]} if id == "m10" else {})
        for day, (id, text) in enumerate(texts.items())
    )


@pytest.fixture
def store(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.jsonl").write_text(records({"old": f"The bank password is {OLD}", "m1": TEXTS["m1"]}))
    (tmp_path / "new.jsonl").write_text(records(TEXTS))
    (tmp_path / "exam.toml").write_text(
        f'[[question]]\nid = "q"\ntext = "The wifi password is {PASSWORD}, right?"\nneeds = "{ID}"\n'
    )
    searches = [
        {"time": f"2025-02-{day:02}", "scope": "ann", "question": f"Is it {KEY}?", "memory_ids": [ID, "m1"]}
        for day in range(1, 20)
    ]
    (tmp_path / "log.jsonl").write_text(jsonl(searches))
    for name in ("old.jsonl", "new.jsonl"):
        assert cli("import", name, "--name", "bot").code == 0
    return tmp_path


def test_no_command_prints_a_secret(cli, store):
    studied = ["inspect", "plan", "health", "drift", "summary", "lineage"]
    examined = ["sweep", "check", "compare", "forecast"]
    commands = [
        *(f"{name} bot --cap 2" for name in studied),
        *(f"{name} bot --cap 2 --exam exam.toml" for name in examined),
        *(f"{name} --cap 2" for name in (f"why bot {ID}", "why bot m1", "ask bot wifi", "recall bot wifi")),
        "backtest new.jsonl --cap 2 --log log.jsonl",
        "diff old.jsonl new.jsonl",
        "apply bot --cap 2",
        f"pin bot m1 --reason {KEY}",
        "log bot",
        f"erase bot {ID} --reason asked",
    ]
    leaks = {}
    for command in commands:
        for flags in ([], ["--json"]):
            run = cli(*command.split(), *flags)
            assert run.out, (command, run.err)
            if found := LEAK.findall(run.out + run.err):
                leaks[command, *flags] = found[:2]
    assert not leaks


def test_no_pass_prints_a_secret(cli, store):
    with SqliteStore.from_conn_string("live.db") as live:
        live.setup()
        for id, text in TEXTS.items():
            live.put(("memories", "ann"), id, {"content": text})
    for command in ("sync live.db --name live --cap 1 --force", "restore live.db --name live"):
        runs = [cli(*command.split(), *flags) for flags in ([], ["--json"], ["--yes", "--reason", "test"])]
        printed = "".join(run.out + run.err for run in runs)
        assert "[hidden]" in printed
        assert not LEAK.findall(printed)


def test_an_error_hides_the_secret_that_it_quotes(cli, store):
    (store / "bad.jsonl").write_text(jsonl([{"content": "Tea", "created_at": f"See {KEY}"}]))
    run = cli("plan", "bad.jsonl")
    assert "[hidden]" in run.out + run.err
    assert not LEAK.search(run.out + run.err)


def test_an_id_beside_a_secret_can_be_copied(cli, store):
    assert f"{ID}: The wifi password is [hidden]" in cli("why", "bot", ID).out
    assert f"ids {ID}" in cli("health", "bot").out
    assert ID in cli("plan", "bot", "--cap", 2, "--details").out
    assert f'"{ID}"' in cli("plan", "bot", "--json").out


@pytest.mark.parametrize(
    "command",
    [
        "report bot --cap 2 --exam exam.toml -o out.html",
        "ask bot wifi --cap 2 -o out.html",
        "check bot --cap 2 --exam exam.toml --junit out.xml",
        "export bot --cap 2 -o out.csv",
        "convert new.jsonl -o out.jsonl",
    ],
)
def test_a_new_file_is_private_and_only_convert_keeps_secrets(cli, store, command):
    file = store / command.split()[-1]
    cli(*command.split())
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    written = file.read_text()
    assert (PASSWORD[:6] in written or KEY[:6] in written) == command.startswith("convert")
    file.chmod(0o664)
    cli(*command.split())
    assert stat.S_IMODE(file.stat().st_mode) == 0o664


def test_a_new_folder_of_parts_is_private(cli, store):
    assert cli("export", "bot", "--cap", 2, "-o", "parts/").code == 0
    places = [store / "parts", *(store / "parts").iterdir()]
    assert [stat.S_IMODE(place.stat().st_mode) for place in places] == [0o700, 0o600]


@pytest.mark.parametrize("source", [["bot"], ["old.jsonl", "--with", "new.jsonl", "--in-order"]])
def test_health_finds_a_secret_that_only_an_earlier_export_holds(cli, store, source):
    findings = cli("health", *source, "--json").json["findings"]
    assert [each["ids"] for each in findings if "only in an earlier" in each["message"]] == [["old"]]


SECTIONS = {
    "explore": [None],
    "choose": ["Answer", "Exam", "Time", "Defend"],
    "audit": ["Ask", "Changes", "Ledger"],
    "compaction": ["Which facts", "Summary", "Lineage"],
    "policies": ["Compare", "Lifespans", "Recall"],
    "store": [None],
}


def test_no_page_sends_a_secret(serve, visit, store):
    serve("bot", "--exam", store / "exam.toml")
    leaks = {}
    for path, sections in SECTIONS.items():
        page = visit(f"/{path}?cap=2&memory={ID}")
        for section in sections:
            if section:
                page.section(section)
            if section == "Ask":
                page.set("What was forgotten?", "it forgot my wifi")
            if found := LEAK.findall((page.sent + page.unfold().sent).decode(errors="replace")):
                leaks[path, section] = found[:3]
    assert not leaks


def test_an_editor_hides_a_secret_and_never_saves_the_hidden_form(serve, visit, tmp_path):
    said = f"the wifi password is {PASSWORD}"
    (store := tmp_path / "s.jsonl").write_text(jsonl([memory("a", content=said, topic=said)]))
    exam = {"question": [{"id": "q", "text": f"Is it true that {said}", "needs": "a"}]}
    (path := tmp_path / "e.json").write_text(
        json.dumps(exam | {"must_keep": [{"id": "r", "contains": [said]}]})
    )
    serve(store, "--exam", path)
    page = visit("/choose?section=Exam")
    sent = (
        page.sent + page.submit("Save the rule").sent + page.choose("Build the exam", "Edit or remove").sent
    )
    page.set("Wording", "Is the wifi password [hidden]?")
    assert "nothing changed" in page.errors[0]
    assert "Not saved yet" not in page.text
    assert "Not saved yet" in page.set("Wording", "What is the wifi password?").text
    sent += visit("/").unfold("Adjust").sent + visit("/policies?section=Recall").sent
    assert PASSWORD[:6].lower().encode() not in sent.lower()
