import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
import typer

from back_ends import on_both
from whyforget import InputError, Study, Workspace

EXPORTS = Path(__file__).parents[1] / "exports"


@pytest.fixture
def export(tmp_path):
    def write(name, *days, user="ana"):
        rows = [
            {"id": f"m{n}", "scope": user, "content": f"{user} fact {n}", "created_at": f"2026-01-{n:02}"}
            for n in days
        ]
        (tmp_path / name).write_text(json.dumps(rows))
        return tmp_path / name

    return write


@pytest.fixture
def save(cli, location):
    return lambda *arguments: cli("import", *arguments, "--name", "s", "--workspace", location)


@pytest.fixture
def answers(monkeypatch):
    """What someone at a terminal will answer, in turn."""
    waiting = []
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "confirm", lambda *_, **__: waiting.pop(0))
    return waiting


def listed(location):
    return [(each.number, each.date.when) for each in Workspace(location).snapshots("s")]


def test_an_undated_export_is_not_dated_by_its_import(save, export, location, cli):
    save(export("a.json", 1, 9))
    assert "9 Jan 2026 (estimated)" in cli("stores", "--workspace", location).out
    (saved,) = Study.open("s", workspace=location).exports()
    assert (saved.taken_at, saved.estimated) == (datetime(2026, 1, 9, tzinfo=UTC), True)


@on_both
def test_two_exports_are_two_snapshots_and_saving_them_again_adds_none(save, location):
    files = sorted((EXPORTS / "newest-lost").iterdir(), reverse=True)
    assert [each["dated_by"] for each in save(*files, "--json").json["snapshots"]] == ["name", "name"]
    assert save(*files).out.count("No snapshot was added") == 2
    assert listed(location) == [(1, "28 Feb 2026"), (2, "30 Apr 2026")]
    assert Workspace(location).verify().ok


@pytest.mark.slow
def test_only_a_new_known_date_makes_an_unchanged_export_new(save, export):
    path = export("a.json", 1, 2)
    runs = [
        (),
        (),
        ("--taken-at", "2026-02-01"),
        ("--taken-at", "2026-02-01"),
        (),
        ("--taken-at", "2026-02-02"),
    ]
    assert [save(path, *run, "--json").json["snapshot"] for run in runs] == [1, 1, 2, 2, 2, 3]


def test_a_nightly_export_that_lost_its_newest_memory_is_the_newest_with_a_note(save, export, location):
    notes = [save(export("nightly.json", *days)).out for days in ((1, 2), (1, 2, 3), (1, 2))]
    assert ["may be older" in note for note in notes] == [False, False, True]
    assert listed(location)[1:] == [(2, "3 Jan 2026 (estimated)"), (3, "3 Jan 2026 (estimated)")]


def test_an_older_file_saved_again_is_not_the_newest(save, export, location):
    old, new = export("a.json", 1), export("b.json", 1, 2)
    assert [save(path, "--json").json["added"] for path in (old, new, old)] == [True, True, False]


@pytest.mark.slow
def test_an_earlier_export_goes_before_one_that_is_saved(save, export, location):
    save(new := export("b.json", 1, 2, 3))
    save(export("a.json", 1, 2), new)
    assert [number for number, _ in listed(location)] == [2, 1]


def test_a_terminal_is_asked_about_the_order(save, export, location, answers):
    answers += [False, False]
    save(export("a.json", 1, 2, 9), export("b.json", 1, 9))
    save(export("c.json", 1))
    assert [each.memories for each in Workspace(location).snapshots("s")] == [1, 2, 3]
    assert not answers


def test_an_unrelated_store_needs_a_yes(save, export, location):
    save(export("a.json", 1))
    other = export("b.json", 2, user="bo")
    refused = save(other)
    assert (refused.code, "--yes" in refused.err) == (2, True)
    with pytest.raises(InputError, match="another store"):
        Study.open(other).save("s", actor="ann", workspace=location)
    assert save(other, "--yes", "--json").json["snapshot"] == 2


def test_what_the_release_saved_undated_is_estimated_and_keeps_its_place(save, export, location, database):
    save(export("a.json", 1, 9))
    save(export("b.json", 1, 5))
    with database.begin() as connection:
        connection.execute(sa.text("update snapshots set taken_at = imported_at"))
        connection.execute(sa.text("update ledger set facts = '{}'"))
    save(export("2026-02-01.json", 1))
    assert listed(location) == [
        (1, "9 Jan 2026 (estimated)"),
        (2, "9 Jan 2026 (estimated)"),
        (3, "1 Feb 2026"),
    ]


def test_diff_keeps_the_order_given_and_warns_if_the_dates_disagree(cli):
    found = cli("diff", *sorted((EXPORTS / "dated-inside").iterdir(), reverse=True), "--json").json
    assert (len(found["added"]), found["old"]["dated_by"], found["old"]["estimated"]) == (1, "stated", False)
    assert [problem["kind"] for problem in found["problems"]] == ["wrong-order"]
