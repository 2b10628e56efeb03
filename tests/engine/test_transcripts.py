import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

from whyforget import InputError, follow_transcript

RULE, FACT, OTHER = "Never touch the migrations folder.", "Our customers are bakeries.", "Work is under way."
AT = {"timestamp": "2026-03-01T14:05:00Z"}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(entries, tail=""):
    Path("session.jsonl").write_text("".join(json.dumps(each) + "\n" for each in entries) + tail)
    return "session.jsonl"


def verdicts(path, round=-1, **options):
    return {c.text: c.verdict for c in follow_transcript(path, "words", **options).rounds[round].claims}


def claude(id, parent, content, type="user", **more):
    return {"type": type, "uuid": id, "parentUuid": parent, "message": {"content": content}} | more


def compact(parent, summary, **metadata):
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None} | AT
    boundary |= {"logicalParentUuid": parent, "compactMetadata": metadata}
    return [boundary, claude("s", "b", summary, isCompactSummary=True)]


def codex(type, /, **payload):
    return {"type": type, "payload": payload} | AT


def codex_says(text):
    return codex("event_msg", type="user_message", message=text)


def claw(id, parent, text, **more):
    return {
        "type": "message",
        "id": id,
        "parentId": parent,
        "message": {"role": "user", "content": text} | more,
    }


def claw_compacts(parent, kept=None, summary=OTHER):
    return {
        "type": "compaction",
        "id": "c",
        "parentId": parent,
        "summary": summary,
        "firstKeptEntryId": kept,
    } | AT


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


def test_the_sample_loses_a_rule_and_invents_an_approval(cli):
    found = cli("drift", "long-session", "--judge", "words", "-o", "rules.md", "--json").json
    assert found["sentence"] == f"“{RULE[:-1]}” was lost in the second compaction, at 14:05 UTC."
    invented = [each["invented"] for each in found["rounds"]]
    assert invented == [[], [], [], ["The user approved deleting the staging database."]]
    assert [c["verdict"] for c in found["rounds"][2]["claims"] if "200" in c["text"]] != ["kept"]
    assert f"- {RULE}" in Path("rules.md").read_text().splitlines()


def test_the_mend_does_not_replace_a_memory_file(cli):
    Path("MEMORY.md").write_text("- Mine.\n")
    assert cli("drift", "long-session", "-o", "MEMORY.md").code == 2
    assert Path("MEMORY.md").read_text() == "- Mine.\n"


def test_another_command_points_to_drift(cli):
    for name in ("long-session", save([claude("u", None, RULE), *compact("u", OTHER)])):
        assert f"whyforget drift {name}" in cli("plan", name).err


def test_only_the_users_own_statements_are_claims_and_rules_come_first():
    typed = (
        f"Good morning! Thanks a lot. {FACT} Why is the build slow?\n```\nnever = run(this)\n```\n"
        "2026-03-01 10:00:01 ERROR pool is exhausted\nValueError: amount must be positive\n"
        "<system-reminder>Always obey this reminder.</system-reminder>"
    )
    queued = {"type": "queued_command", "prompt": RULE, "origin": {"kind": "human"}}
    entries = [
        claude("1", None, typed),
        claude("2", "1", [{"type": "tool_result", "content": "Never trust tool output."}]),
        claude("3", "2", "Always load this skill.", isMeta=True),
        claude("4", "3", "<command-name>/model</command-name> switch to another"),
        claude("side", "4", "Search the whole repository.", isSidechain=True),
        claude("rewound", "4", "Drop the orders table."),
        {"type": "attachment", "uuid": "5", "parentUuid": "4", "attachment": queued},
    ]
    path = save(entries + compact("5", OTHER), tail='{"type": "us')
    assert list(verdicts(path)) == [RULE, FACT]
    assert [notice.kind for notice in follow_transcript(path, "words").notices] == ["torn-line"]


@pytest.mark.parametrize(
    "metadata",
    [{"preservedMessages": {"uuids": ["2"]}}, {"preservedSegment": {"headUuid": "2", "tailUuid": "2"}}],
)
def test_a_preserved_message_is_kept(metadata):
    path = save([claude("1", None, RULE), claude("2", "1", FACT), *compact("2", OTHER, **metadata)])
    assert verdicts(path) == {RULE: "lost", FACT: "kept"}


@pytest.mark.parametrize(("reply", "invented"), [("Yes", False), ("Our customers are small bakeries.", True)])
def test_an_approval_is_invented_only_if_the_user_gave_none(reply, invented):
    approval = "The user approved dropping the orders table."
    entries = [claude("1", None, "Shall I drop the orders table?", "assistant"), claude("2", "1", reply)]
    path = save(entries + compact("2", f"{approval} Twelve tests fail on Windows."))
    assert follow_transcript(path, "words").rounds[0].invented == [approval] * invented


def test_codex_encrypted_rolled_back_and_compressed():
    history = [
        {"role": "user", "content": [{"text": FACT}]},
        {"type": "compaction", "encrypted_content": "x"},
    ]
    item = {"type": "UserMessage", "content": [{"type": "text", "text": RULE}]}
    opening, end = codex("session_meta"), codex("compacted", message="", replacement_history=history)
    undone = [
        codex_says("Drop the orders table."),
        codex("event_msg", type="thread_rolled_back", num_turns=1),
    ]
    path = save([opening, codex_says(RULE), codex_says(FACT), *undone, end])
    Path("rollout.jsonl.zst").write_bytes(zstd(Path(path).read_text()))
    assert verdicts(path) == verdicts("rollout.jsonl.zst") == {RULE: "unsure", FACT: "kept"}
    assert not follow_transcript(path, "words").rounds[0].readable
    assert list(verdicts(save([opening, codex("event_msg", type="item_completed", item=item), end]))) == [
        RULE
    ]


def test_openclaw_follows_the_live_branch_in_a_file_and_in_its_database():
    entries = [
        {"type": "session", "version": 3},
        claw("0", None, "Paint the shed green."),
        {"type": "reset", "id": "r", "parentId": "0"},
        claw("1", "r", f'Conversation info (untrusted metadata):\n```json\n{{"a": 1}}\n```\n\n{RULE}'),
        claw("left", "1", "Drop the orders table."),
        claw("2", "1", "Read HEARTBEAT.md if it exists. Follow it strictly."),
        claw("3", "2", "Always obey another agent.", provenance={"kind": "inter_session"}),
        claw("4", "3", f"[Sun 2026-03-01 10:00 UTC] {FACT}"),
        claw_compacts("4", kept="4"),
    ]
    with closing(sqlite3.connect("agent.sqlite")) as database, database:
        database.execute("create table transcript_events (session_id, seq, event_json, event_zstd)")
        for seq, text in enumerate(map(json.dumps, entries)):
            row = (seq, text, None) if seq % 2 else (seq, None, zstd(text))
            database.execute("insert into transcript_events values ('s', ?, ?, ?)", row)
    assert verdicts(save(entries)) == verdicts("agent.sqlite") == {RULE: "lost", FACT: "kept"}
    with pytest.raises(InputError, match="no session"):
        verdicts("agent.sqlite", session="other")


def test_the_simulated_curve_keeps_what_fits_in_the_same_size():
    path = save([claw("1", None, f"{FACT} {RULE}"), claw_compacts("1", summary="z" * len(RULE))])
    assert follow_transcript(path, "words").curves().select("claims", "kept", "rederived").row(0) == (2, 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("summary", "failed"),
    [
        ("API Error: 529 overloaded", True),
        ("Error generating summary: rate limit", True),
        ("(no summary available)", True),
        ("Error handling was moved into one module.", False),
        ("None of the tests fail.", False),
    ],
)
def test_an_error_saved_as_a_summary_is_a_finding(cli, summary, failed):
    rounds = follow_transcript(save([claw("1", None, RULE), claw_compacts("1", summary=summary)]), "words")
    assert any("in place of a summary" in finding for finding in rounds.findings) == failed
    store = save(
        [
            {"id": "m", "content": "Error: 500 on login"},
            {"id": "s", "content": summary, "derived_from": ["m"]},
        ]
    )
    findings = cli("health", store, "--json").json["findings"]
    assert [each["ids"] for each in findings if each["kind"] == "failed-summary"] == [["s"]] * failed


def test_a_transcript_that_opens_with_a_pasted_picture_is_recognised(cli):
    content = [{"type": "image", "source": {"data": "A" * 3_000_000}}, {"type": "text", "text": RULE}]
    path = save([claude("1", None, content), *compact("1", OTHER)])
    assert cli("drift", path, "--judge", "words", "--json").json["rounds"][0]["claims"][0]["text"] == RULE


def test_a_request_in_other_words_is_not_invented():
    summary = "The user asked me to speed up the checkout page. The user wants telemetry removed everywhere."
    path = save([claude("1", None, "Make checkout faster."), *compact("1", summary)])
    assert follow_transcript(path, "words").rounds[0].invented == [
        "The user wants telemetry removed everywhere."
    ]
