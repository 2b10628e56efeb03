"""After Open a file: what was read, and only the controls that can change it."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
import xlsxwriter

OPTIONS = {"Format", "Sheet", "Encoding", "Dates", "Decimals", "Skip bad rows", "Group namespaces by user"}


@pytest.fixture
def opening(visit, tmp_path):
    def open_file(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return visit().upload("Store files", tmp_path / name)

    return open_file


def offered(page):
    assert not re.search(r"--[a-z]|`", page.part("mapping"))
    return OPTIONS & set(page.part("mapping").splitlines())


def test_a_clean_file_shows_its_rows_and_columns_and_offers_no_option(opening):
    page = opening("a.csv", "Memory,User,Stars\nAna is vegan,ana,0.9\nBo cycles,bo,0.1\n")
    assert "Read 2 memories of 2 users, as csv." in page.part("mapping")
    assert "Ana is vegan | ana | 0.9" in page.part("mapping")
    assert (page.control("content").value, page.control("map-scope").value, offered(page)) == (
        "Memory",
        "User",
        set(),
    )
    page.choose("Another field", "importance").choose("importance", "Stars")
    assert page.control("map-importance").value == "Stars"
    assert not page.press("Looks right").part("mapping")


def test_columns_and_dates_are_settled_in_turn(opening):
    page = opening("sheet.csv", "wisdom;created_at\nAna is vegan;03/04/2026\nAna cycles;01/02/2026\n")
    assert offered(page) == set()
    assert "Choose “Day first” or “Month first” under Dates." in page.choose("content", "wisdom").errors[0]
    assert offered(page) == {"Dates"}
    assert "Read 2 memories" in page.choose("Dates", "Day first").part("mapping")
    assert "3 Apr 2026" in page.part("context")


def test_skipping_is_offered_only_where_rows_would_remain(opening):
    assert offered(opening("a.json", '[{"content": "Ana is')) == set()
    page = opening("a.jsonl", '{"content": "Ana is vegan"}\n{"content": \n{"content": "Ana cycles"}\n')
    assert offered(page) == {"Skip bad rows"}
    assert "line 2" in page.set("Skip bad rows", True).part("mapping")
    assert "Read 2 memories" in page.part("mapping")


def test_a_guessed_encoding_can_be_corrected(opening):
    page = opening("a.csv", "content,id\nЖивёт в Омске,1\nПьёт чай,2\n".encode("cp1251"))
    assert offered(page) == {"Encoding"}
    assert "Живёт в Омске" in page.choose("Encoding", "cp1251").part("mapping")
    assert "Живёт" not in page.choose("Encoding", "koi8_r").part("mapping")


def test_another_sheet_can_be_chosen(opening, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "made.xlsx") as book:
        for name in ("Ana", "Bo"):
            book.add_worksheet(name).write_column(0, 0, ["content", f"{name} is vegan"])
    page = opening("a.xlsx", (tmp_path / "made.xlsx").read_bytes())
    assert offered(page) == {"Sheet"}
    assert "Bo is vegan" in page.choose("Sheet", "Bo").part("mapping")


def test_a_table_of_a_database_can_be_chosen(opening):
    with closing(sqlite3.connect(":memory:")) as database:
        for name in ("Ana", "Bo"):
            database.execute(f"create table {name} as select '{name} is vegan' as memory")
        page = opening("app.db", database.serialize())
    assert "its tables are 'Ana', 'Bo'" in page.part("mapping")
    assert "Bo is vegan" in page.choose("Table", "Bo").part("mapping")
    assert "Ana is vegan" in page.choose("Table", "Ana").part("mapping")


def test_a_vendors_file_can_be_read_as_plain_json(opening):
    page = opening("a.json", json.dumps({"results": [{"id": "1", "memory": "Is vegan", "who": "ana"}]}))
    assert "as mem0-oss" in page.part("mapping")
    assert page.choose("Format", "json").control("content").value == "memory"


def test_a_file_named_on_the_command_line_can_be_read_another_way(serve, visit, tmp_path):
    (path := tmp_path / "a.csv").write_text("content,who\nIs vegan,ana\nCycles,bo\n")
    serve(path)
    page = visit("/store").press("Change how it is read").choose("map-scope", "who")
    assert "Read 2 memories of 2 users" in page.part("mapping")


def test_a_file_that_is_added_is_read_with_the_columns_just_chosen(opening, tmp_path):
    page = opening("part-1.csv", "wisdom,id\nAna is vegan,1\n").choose("content", "wisdom")
    (more := tmp_path / "part-2.csv").write_text("wisdom,id\nAna cycles,2\n")
    page.press("Open a file").set("add-to-upload", True).upload("Store files", more)
    assert "Read 2 memories" in page.part("mapping")
