"""Versions of one store or file: dated, emptied, reworded, and in git."""

import json
import os
import subprocess
from pathlib import Path

import pytest

RULE, KILN, RENT = "Never sell the blue glaze samples", "The kiln is fired on Tuesdays", "Rent is due monthly"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def notes(name, *lines):
    return write(name, "# Memory\n\n" + "".join(f"- {line}\n" for line in lines))


def sizes(run):
    assert run.code == 0, run.err
    return [each["memories"] for each in run.json["snapshots"] if each["added"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["MEMORY-2026-03-0{}.md", "MEMORY-2026-03-01T0{}-00.md", "2026-03-0{}/MEMORY.md", "2026030{}_ana.md"],
)
def test_dated_versions_that_share_no_line_are_each_an_export(cli, name):
    old, new = notes(name.format(1), RULE, KILN), notes(name.format(2), RENT)
    assert cli("ask", new, "--with", old, RULE, "--json").json["status"] == "vanished"
    assert sizes(cli("import", new, old, "--name", "m", "--json")) == [2, 1]
    assert sizes(cli("import", ".", "--name", "folder", "--json")) == [2, 1]


@pytest.mark.parametrize("name", ["2026-03-0{}.md", "journal-2026-03-0{}.md"])
def test_daily_notes_are_one_export_though_a_day_is_blank(cli, name):
    days = notes(name.format(1), RULE), notes(name.format(2), RENT), notes(name.format(3))
    assert sizes(cli("import", *days, "--name", "m", "--json")) == [2]


def test_only_a_notes_own_date_is_a_change(cli):
    old = notes("MEMORY-2026-03-01.md", KILN, f"2026-01-05: {RENT}")
    for name in ("MEMORY-2026-03-02.md", "MEMORY.md"):
        changed = cli("diff", old, notes(name, KILN, f"2026-02-05: {RENT}"), "--json").json["changed"]
        assert [each["content"] for each in changed] == [RENT]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("after.md", ""),
        ("after.md", "# Memory\n"),
        ("after.json", "[]"),
        ("after.json", '{"memories": [], "count": 0}'),
        ("after.csv", "id,content\n"),
    ],
)
def test_an_emptied_store_is_a_loss(cli, name, text):
    old, new = notes("before.md", RULE, KILN), write(name, text)
    assert cli("diff", old, new, "--json").json["verdicts"]["lost"] == 2
    assert cli("ask", old, "--with", new, RULE, "--json").json["status"] == "vanished"
    assert cli("import", new, "--name", "m").code == 2
    assert sizes(cli("import", old, "--name", "m", "--json")) == [2]
    assert sizes(cli("import", new, "--name", "m", "--json")) == [0]
    assert cli("ask", "m", RULE, "--json").json["status"] == "vanished"


def test_a_failed_export_is_not_an_emptied_store(cli):
    assert cli("diff", notes("a.md", RULE), write("b.json", '{"error": "denied"}')).code == 2


def test_a_merged_memory_is_still_stored_and_lost_rules_come_first(cli):
    old, new = notes("a-2026-03-01.md", KILN, RENT, RULE), notes("a-2026-03-02.md", f"{KILN}. Clay is red.")
    gone = cli("diff", old, new, "--json").json["gone"]
    assert [(each["content"], each["verdict"]) for each in gone] == [
        (RULE, "lost"),
        (RENT, "lost"),
        (KILN, "kept"),
    ]
    assert KILN in gone[-1]["evidence"]
    answer = cli("ask", old, "--with", new, KILN, "--json").json
    assert answer["verdict"] == "kept"
    assert answer["sentence"].startswith("Still stored, in other words")


def test_only_the_same_users_memories_count_however_many(cli):
    def export(name, *memories):
        filler = [("ana", f"Parcel {n} went to depot {n % 7}") for n in range(300)]
        rows = [{"scope": scope, "content": text} for scope, text in [*memories, *filler]]
        return write(name, json.dumps(rows))

    old = export("a.json", ("ana", KILN), ("ana", RENT))
    new = export("b.json", ("ana", f"{KILN}. Clay is red."), ("bo", RENT))
    gone = cli("diff", old, new, "--json").json["gone"]
    assert {each["content"]: each["verdict"] for each in gone} == {KILN: "kept", RENT: "lost"}


def git(*arguments, day=1):
    who = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "commit.gpgsign=false"]
    env = os.environ | {"GIT_AUTHOR_DATE": f"2026-03-{day:02}T10:00:00Z"}
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True, env=env)


def commit(day):
    git("add", "-A")
    git("commit", "-m", "Notes", day=day)


@pytest.fixture
def repository():
    git("init")
    notes("old name.md", RULE, KILN, RENT)
    commit(1)
    git("mv", "old name.md", "MEMORY.md")
    commit(2)
    notes("MEMORY.md", RENT, "[Firing](topics/kiln.md)")
    notes("topics/kiln.md", KILN)
    commit(3)


@pytest.mark.slow
@pytest.mark.usefixtures("repository")
def test_each_commit_is_a_snapshot_once(cli):
    command = ("import", "MEMORY.md", "--git", "--name", "m", "--json")
    first = cli(*command)
    assert sizes(first) == [3, 3, 3]
    assert [each["taken_at"][:10] for each in first.json["snapshots"]] == [f"2026-03-0{n}" for n in (1, 2, 3)]
    assert [each["content"] for each in cli("diff", "m@2", "m@3", "--json").json["gone"]] == [RULE]
    assert sizes(cli(*command)) == []
    notes("MEMORY.md", "Clay is red")
    commit(3)
    assert sizes(cli(*command)) == [1]
    git("rm", "MEMORY.md")
    commit(4)
    assert sizes(cli(*command)) == [0]
    assert cli("ask", "m", "red clay", "--json").json["status"] == "vanished"


@pytest.mark.usefixtures("repository")
def test_text_moved_to_a_linked_file_is_kept(cli):
    rounds = cli("drift", "MEMORY.md", "--git", "--json").json["rounds"]
    assert len(rounds) == 2
    verdicts = {each["text"]: each["verdict"] for each in rounds[-1]["claims"]}
    assert verdicts == {RULE: "lost", KILN: "kept", RENT: "kept"}


@pytest.mark.usefixtures("repository")
def test_no_program_in_the_repositorys_config_is_run(cli, tmp_path):
    write(".gitattributes", "*.md diff=own filter=own\n")
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "filter.own.smudge"):
        git("config", key, f"touch {tmp_path / 'ran'}; cat")
    assert sizes(cli("import", "MEMORY.md", "--git", "--name", "m", "--json")) == [3, 3, 3]
    assert not (tmp_path / "ran").exists()


def test_a_file_with_no_history_is_refused(cli):
    command = ("import", notes("MEMORY.md", RULE), "--git", "--name", "m")
    assert "not in a git repository" in cli(*command).err
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    assert "no commit of this branch has it" in cli(*command).err
