"""Notes in Markdown and plain text: what is read, how it is dated, and where a limit cuts it."""

import hashlib
import json
import random

import pytest

from builders import store_in
from seams.read import policy_of_edition
from whyforget import InputError, Study, cut, load_store, rank


def read(text, name="notes.md"):
    return store_in(text, name)


def folder(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    return str(tmp_path)


def evicted(store, policy="file-order", **changes):
    plan = Study.open(store, policy=policy).replace(changes=changes).plan()
    return plan.memories.filter(status="evicted")["content"].to_list()


@pytest.mark.parametrize(
    ("name", "text", "memories"),
    [
        ("a.md", "# H\nOne\nwrapped.\n\n- Two\n\n> Three\n", ["One\nwrapped.", "Two", "Three"]),
        ("a.md", "Cast:\n| Who | Job |\n|--|:-|\n| Ana | a \\| b |\n", ["Cast:", "Who: Ana; Job: a | b"]),
        ("USER", "One\n\n- more\r\n§\r\n# Two\n§\n", ["One\n\n- more", "# Two"]),
        ("a.md", "---\ndescription: User\n---\nOne.\n\n- Two\n", ["One.", "Two"]),
        ("a.md", "---\ndescription: >\n  Only\n  this\n---\n", ["Only this"]),
        ("a.txt", "Tea, not coffee\nLives in Oslo, Norway\n", ["Tea, not coffee", "Lives in Oslo, Norway"]),
        ("a.txt", "[2026-01-05 09:00] A\n[2026-01-06] B\n", ["[2026-01-05 09:00] A", "B"]),
        ("a.md", "[Kiln](kiln.md) is hot\n", ["[Kiln](kiln.md) is hot"]),
        ("a.md", "One.\n---\nTwo.\n---\nThree.\n", ["One.", "Two.", "Three."]),
        ("a.md", "# H\n• One\n• Two\n", ["One", "Two"]),
        ("a.md", "<details>\n<summary>One</summary>\n\n- Two\n</details>\n", ["One", "Two"]),
        ("a.md", "# H\n## I\nOne, two.\n\nThree, four.\n", ["One, two.", "Three, four."]),
        ("a.txt", "id, fact\n1, One\n", ["One"]),
        ("a.txt", "id,content\n1,One\n", ["One"]),
    ],
)
def test_what_is_a_memory(name, text, memories):
    assert read(text, name).records["content"].to_list() == memories


def test_what_is_passed_over_is_counted():
    (notice,) = read("# A\n- One\n\n```\nx\n```\n<!-- y -->\n# Bare\n").notices
    assert notice.message == (
        "Not read as memories in notes.md: 1 code block, 1 comment and 1 heading with no memory below,"
        " at lines 4, 7 and 8."
    )
    with pytest.raises(InputError, match="only 1 code block"):
        read("```\nx\n```\n")


@pytest.mark.parametrize("comments", [1, 2, 5])
def test_comments_above_a_table_do_not_make_it_notes(comments):
    text = "# Exported\n" * comments + "who,note\n" + "ana,One\nbo,Two\n" * 3
    store = store_in(text, "a.csv", map={"content": "note"})
    assert (store.format, store.records["content"].to_list()) == ("csv", ["One", "Two"] * 3)


@pytest.mark.slow
def test_no_word_is_lost_without_a_notice():
    forms = ["- {}", "  - {}", "{}", "    {}", "> {}", "## {}", "| {} |", "|---|", "---", "", "", "1. {}"]
    forms += ["<p>{}</p>", "<div>", "[{}]: x", "<summary>{}</summary>", "• {}", "*"]
    for seed in range(100):
        chosen = random.Random(seed).choices(forms, k=8)
        text = "\n".join(["Start.", *(form.format(f"word{n}") for n, form in enumerate(chosen))])
        store = read(text)
        held = "".join(store.records["content"]) + "".join(store.records["metadata"])
        for n, form in enumerate(chosen):
            if "{}" in form and f"word{n}" not in held:
                assert any(str(n + 2) in notice.message for notice in store.notices), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [2025-02-03 14:20:05] - A", "2025-02-03 14:20"),
        ("- **2025/2/3 2:20 PM** A", "2025-02-03 14:20"),
        ("- 2025-02-03T14:20:00+02:00 A", "2025-02-03 12:20"),
        ("## 2025-01-01\n- A (2025-02-03)", "2025-02-03 00:00"),
        ("## 3 March 2025\n### Lunch\n- A", "2025-03-03 00:00"),
        ("## 2025年3月4日\nA", "2025-03-04 00:00"),
        ("## Plan\n**Date:** 2025-03-05\n\nA", "2025-03-05 00:00"),
        ("| What | Due | Date |\n|-|-|-|\n| A | 2025-04-01 | 2025-03-06 |", "2025-03-06 00:00"),
        ("---\ndate: 2025-03-07\n---\nA", "2025-03-07 00:00"),
        ("## 2025-01-01\n- B\n## Other\n- Due by 2025-09-09", "2025-06-18 00:00"),
        ("## Launch 2099-01-01\n- A", "2025-06-18 00:00"),
    ],
)
def test_a_date_comes_from_the_item_else_its_heading_else_its_file(text, expected):
    assert f"{read(text, '2025-06-18.md').records['created_at'][-1]:%F %R}" == expected


def test_an_item_keeps_its_id_beside_prose_with_the_same_words(tmp_path):
    first, second, third = (hashlib.sha256(b"\0Same\0%d" % n).hexdigest()[:16] for n in (1, 2, 3))
    assert read("Same\n\n- Same\n").records["id"].to_list() == [second, first]
    store = load_store(folder(tmp_path, {"a.md": "Same\n\n- Same\n", "b.md": "- Same\n"}))
    assert store.records["id"].to_list() == [third, first, second]


@pytest.mark.parametrize(("unit", "end"), [("lines", 8), ("bytes", 35), ("characters", 34), ("tokens", 9)])
def test_everything_above_an_item_counts(unit, end):
    file = read("# É\n\n- A\n- ~~gone~~\n```\nx\n```\n- B\n")
    assert evicted(file, unit=unit, cap=end) == []
    assert evicted(file, unit=unit, cap=end - 1) == ["B"]


TOPICS = {
    "MEMORY.md": "# Index\n- [B](sub/b%20b.md)\n- See `a.md`\n- [[gone]]\n",
    "a.md": "A one\n\nA two\n",
    "sub/b b.md": "---\nname: b\n---\n" + "B\n" * 50,
    "orphan.md": "- Orphan\n",
}


@pytest.mark.parametrize(("unit", "cap"), [("lines", 2), ("memories", 1), ("bytes", 30)])
def test_a_topic_file_is_lost_only_with_its_index_line(tmp_path, unit, cap):
    lost = evicted(folder(tmp_path, TOPICS), unit=unit, cap=cap)
    assert lost == ["See `a.md`", "[[gone]]", "A one", "A two"]


def test_metadata_links_index_lines_and_topic_files(tmp_path):
    places = [
        json.loads(text)["in_file"] for text in load_store(folder(tmp_path, TOPICS)).records["metadata"]
    ]
    assert [place["links"] for place in places[:3]] == [["sub/b b.md"], ["a.md"], ["gone.md"]]
    assert places[0]["heading"] == "Index"
    lines = {place["file"]: place.get("index_line") for place in places if place["role"] == "topic"}
    assert lines == {"a.md": 3, "orphan.md": None, "sub/b b.md": 2}


def test_a_file_of_entries_is_no_index(tmp_path):
    store = folder(tmp_path, {"MEMORY.md": "A\n§\nB\n", "USER.md": "C\n§\nD\n"})
    assert evicted(store, cap=3) == ["D"]


def test_without_an_index_file_order_runs_on(tmp_path):
    store = folder(tmp_path, {"a.md": "# A\n- One\n", "b.md": "# B\n- Two\n- Three\n"})
    assert evicted(store, unit="lines", cap=4) == ["Three"]


@pytest.mark.parametrize(("width", "kept"), [(20, 198), (125, 198), (250, 99)])
def test_claude_code_cuts_at_whichever_limit_comes_first(cli, tmp_path, width, kept):
    text = "# M\n\n" + "".join(f"- {n} ".ljust(width - 1, "x") + "\n" for n in range(210))
    file = read(text, "MEMORY.md")
    assert [int(lost.split()[0]) for lost in evicted(file, "claude-code")] == list(range(kept, 210))
    problems = cli("inspect", folder(tmp_path, {"MEMORY.md": text}), "--json").json["problems"]
    assert f"leaves out {210 - kept} memories" in str(problems)


@pytest.mark.parametrize(
    ("name", "text", "policy", "suggested"),
    [
        ("MEMORY.md", "- A\n", "default", True),
        ("MEMORY.md", "- A\n", "claude-code", False),
        ("MEMORY.md", "A\n§\nB\n", "default", False),
        ("CLAUDE.md", "- A\n", "default", False),
    ],
)
def test_commands_suggest_claude_code_for_its_own_file(cli, tmp_path, name, text, policy, suggested):
    folder(tmp_path, {name: text})
    for command in ("plan", "inspect"):
        problems = cli(command, tmp_path / name, "--policy", policy, "--json").json["problems"]
        assert ("The policy claude-code" in str(problems)) == suggested


def test_a_line_added_above_changes_no_other_memory(cli, tmp_path):
    folder(tmp_path, {"old.md": "- A\n- B\n", "new.md": "- New\n\n- A\n- B\n"})
    found = cli("diff", tmp_path / "old.md", tmp_path / "new.md", "--json").json
    assert (len(found["added"]), found["changed"]) == (1, [])


@pytest.mark.parametrize(
    "written",
    ["13.03.2026", "13/3/2026", "3/13/2026", "13. März 2026", "13 de marzo de 2026", "2026년 3월 13일"],
)
def test_a_date_is_read_as_other_countries_write_it(written):
    store = read(f"- {written}: Swam\n# {written}\n- Ran\n")
    assert [str(at.date()) for at in store.records["created_at"]] == ["2026-03-13"] * 2


def test_a_date_that_reads_both_ways_dates_nothing():
    assert read("# 3/4/2026\n- Ran\n").records["created_at"].to_list() == [None]


def test_folders_may_spell_the_date():
    assert str(read("- Ran\n", "notes/2026/03/06.md").records["created_at"][0].date()) == "2026-03-06"
    assert read("- Ran\n", "backup-2026-03-06/notes.md").records["created_at"][0] is None


def test_a_rows_date_is_its_own():
    store = read("# Log\n| Date | What |\n|-|-|\n| 2026-03-01 | Ran |\n\nLikes tea.\n")
    assert store.records["created_at"].is_null().to_list() == [False, True]


def test_a_list_under_a_one_line_summary_is_a_list():
    store = read("<details><summary>More</summary>\n- One\n- Two\n</details>\n")
    assert store.records["content"].to_list() == ["More", "One", "Two"]


@pytest.mark.parametrize(
    ("top", "line", "kept", "binds"),
    [
        ("", "记" * 100, 200, "lines"),
        ("", "😀" * 122, 99, "characters"),
        ("---\nname: notes\ntype: project\n---\n\n", "x", 200, "lines"),
        ("# M\n<!-- one\n\ntwo -->\n```\n<!-- code -->\n```\n", "x", 196, "lines"),
    ],
)
def test_claude_code_counts_utf16_units_without_front_matter_or_comments(top, line, kept, binds):
    text = top + "".join(f"- {n:03} {line}\n" for n in range(210))
    plan = Study.open(read(text, "MEMORY.md"), policy="claude-code").plan()
    assert (plan.counts["kept"], plan.counts["evicted"]) == (kept, 210 - kept)
    assert any(f"the {binds} run out first" in notice.message for notice in plan.notices)


def test_a_pass_recorded_under_the_first_claude_code_still_counts_bytes():
    store = read("".join(f"- {n:03} {'记' * 81}\n" for n in range(150)), "MEMORY.md")
    for edition, kept in ((1, 100), (2, 150)):
        policy = policy_of_edition(edition, name="claude-code", cap=200, unit="lines")
        assert cut(rank(store, policy)).counts["kept"] == kept


@pytest.mark.parametrize("seed", range(5))
def test_openclaw_keeps_what_lies_wholly_in_the_head_or_the_tail(seed):
    rng = random.Random(seed)
    notes = [f"n{n} {rng.choice('x记😀') * rng.randint(1, 40)}." for n in range(120)]
    text = "---\nname: m\n---\n# M\n" + "".join(f"- {note}\n" for note in notes)
    units = text.rstrip().encode("utf-16-le")
    whole = len(units) // 2
    cap = {0: whole, 1: whole - 1}.get(seed, rng.randint(1600, 3000))
    shares = (0.7, 0.2) if seed % 3 == 2 else (0.75, 0.25)
    room = cap if seed % 3 == 2 else cap - 107  # the marker, with this name and these numbers
    head, tail = (2 * int(room * share) for share in shares)
    loaded = units if whole <= cap else units[:head] + b"\0\0" + units[-tail:]
    options = dict(zip(("head_share", "tail_share"), shares, strict=True))
    lost = evicted(read(text, "MEMORY.md"), "openclaw", cap=cap, options=options)
    assert lost == [note for note in notes if f"- {note}".encode("utf-16-le") not in loaded]


def test_openclaw_cuts_each_file_alone_and_no_note_beside_them(tmp_path):
    def lines(word, number):
        return "".join(f"- {word} {n:03} {'x' * 88}\n" for n in range(number))

    files = {"MEMORY.md": lines("main", 150), "SOUL.md": lines("soul", 150), "USER.md": lines("user", 50)}
    lost = evicted(folder(tmp_path, files | {"memory/log.md": lines("note", 300)}), "openclaw")
    assert {text[:4] for text in lost} == {"user"}


def test_a_stray_zero_does_not_turn_notes_into_a_table():
    store = store_in("# Memory\n\n## Food\n\n- Ana is vegan\0\n- Ana bakes\n", "notes.md")
    assert (store.format, store.records["topic"].to_list()) == ("markdown", ["Food", "Food"])
