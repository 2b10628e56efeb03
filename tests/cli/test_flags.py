"""The library names arguments, and the command line names flags."""

import ast
import json
import re
from pathlib import Path

import pytest
import xlsxwriter

import whyforget

ENGINE = Path(whyforget.__file__).parent
# These serve only a command, or write real command lines or CSS.
MAY_SAY_FLAGS = (
    "cli/",
    "compaction/transcripts.py",
    "enforcement/passes.py",
    "model/enforcement.py",
    "present/charts/compaction.py",
    "present/report/command.py",
    "present/report/dossier.py",
)


@pytest.mark.slow
def test_no_message_of_the_library_names_a_flag():
    found = [
        f"{name}:{node.lineno}"
        for path in ENGINE.rglob("*.py")
        if not (name := path.relative_to(ENGINE).as_posix()).startswith(MAY_SAY_FLAGS)
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if re.search(r"[a-z] --[a-z]", re.sub(r"\bwhyforget [a-z]+ .*", "", node.value))
    ]
    assert found == []


def test_an_argument_becomes_its_flag(cli, tmp_path):
    (tmp_path / "store.csv").write_text("a,n`ö\nAna is vegan,Bo likes tea", encoding="utf-8")
    said = cli("plan", tmp_path / "store.csv").err
    assert "'n`ö'" in said
    assert said.endswith(" --map.\n")


@pytest.mark.parametrize("words", ["`scope`", "it's `cap`", "`cap=so many`"])
def test_a_users_words_are_left_alone(cli, tmp_path, words):
    assert words in cli("plan", "priya", "--scope", words).err
    (tmp_path / "store.txt").write_text(json.dumps([{"content": f"Never pass {words}"}, {"content": "Tea"}]))
    assert words in cli("why", tmp_path / "store.txt", "pass", "--json").json["content"]


def test_one_error_names_an_argument_to_a_program_and_a_flag_to_a_person(cli, tmp_path):
    store = tmp_path / "store.csv"
    store.write_text("content,created_at\nAna is vegan,03/04/2026\n")
    with pytest.raises(whyforget.InputError, match='Choose `date_order="dmy"` or'):
        whyforget.load_store(store)
    assert "Choose --date-order dmy or --date-order mdy." in cli("plan", store).err


def test_notices_name_flags_in_text_and_json(cli, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "store.xlsx") as book:
        for name in ("Now", "Before"):
            book.add_worksheet(name).write_column(0, 0, ["content", "Ana is vegan"])
    assert whyforget.load_store(path).notices[0].message.endswith(" `sheet`.")
    assert cli("plan", path, "--json").json["problems"][0]["message"].endswith(" --sheet.")
    assert " --sheet.\n" in cli("plan", path).out
