"""The library names arguments, and the command line names flags."""

import ast
import re
from pathlib import Path

import pytest

import whyforget
from whyforget.cli.output import as_flags, print_json, say_notices
from whyforget.model.errors import Notice

ENGINE = Path(whyforget.__file__).parent
# These serve only a command, or write real command lines or CSS.
MAY_SAY_FLAGS = (
    "cli/",
    "serving/",
    "compaction/transcripts.py",
    "enforcement/passes.py",
    "model/enforcement.py",
    "present/charts/compaction.py",
    "present/report/command.py",
    "present/report/dossier.py",
)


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


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("`as_of`: it is bad. Add `scope`.", "--as-of: it is bad. Add --scope."),
        ('`date_order="dmy"` or `decimal=","`', "--date-order dmy or --decimal ,"),
        ("`skip_bad_rows=True`, `infer=False`, `cap=12`", "--skip-bad-rows, --no-infer, --cap 12"),
        ('the memory\'s `map={"content": "n`ö"}`, a user\'s', "the memory's --map content=n`ö, a user's"),
        ("`changes` tiers", "--set tiers"),
        ('`exam="FILE"`', "--exam FILE"),
    ],
)
def test_an_argument_becomes_its_flag(written, said):
    assert as_flags(written) == said


@pytest.mark.parametrize(
    "sentence",
    [
        "See `plan`, `log`, `exam` or `verify`",
        "“Never pass `scope`” is evicted",
        "there is no column '`scope`' or \"it's `cap`\"",
        "my `old` notes.csv: `cap=so many`",
    ],
)
def test_commands_and_a_users_words_are_left_alone(sentence):
    assert as_flags(sentence) == sentence


def test_one_error_names_an_argument_to_a_program_and_a_flag_to_a_person(cli, tmp_path):
    store = tmp_path / "store.csv"
    store.write_text("content,created_at\nAna is vegan,03/04/2026\n")
    with pytest.raises(whyforget.InputError, match='Add `date_order="dmy"` or'):
        whyforget.load_store(store)
    assert "Add --date-order dmy or --date-order mdy." in cli("plan", store).err


def test_notices_name_flags_in_text_and_json_and_shadowing_is_not_said_again(capsys):
    notices = (Notice("other-sheets", "Choose with `sheet`."), Notice("shadowed", "A folder was read."))
    say_notices(notices)
    assert capsys.readouterr().out == "Note: Choose with --sheet.\n"
    print_json({"content": "`sheet`", "policies": [{"assumed": notices[:1]}]})
    assert capsys.readouterr().out == (
        '{"content":"`sheet`","policies":[{"assumed":[{"kind":"other-sheets","message":"Choose with --sheet."}]}]}\n'  # noqa: E501
    )
