import shlex

import pytest

from builders import jsonl, memory

EXAM = '[[question]]\nid = "q"\ntext = "fact"\nneeds = [["a"]]\n'
COMMANDS = [
    "inspect s",
    "plan s --exam e",
    "why s a",
    "sweep s --exam e",
    "recall s fact",
    "recall s --exam e",
]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Write each keyword as a file, then run a command line beside them."""
    monkeypatch.chdir(tmp_path)

    def with_files(line, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return cli(*shlex.split(line))

    return with_files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "code", "keys", "item_keys"),
    [
        ("inspect priya", 0, "format memories live scopes signals problems", ""),
        ("plan priya", 0, "as_of cap memories", "scope id content salience strength rank tier status"),
        ("why priya meat", 0, "scope id status cause salience strength rank remedies terms", "signal value"),
        ("sweep priya", 0, "minimum_cap recommended_cap certified_cap questions", "id needs_cap"),
        ("check priya --cap 17", 0, "passed failures", ""),
        ("check priya --cap 16", 1, "passed failures", "id"),
        ("check priya --cap 19 --min-margin 0.15", 1, "passed failures", ""),
        ("recall priya meat --archive", 0, "hits", "id relevance score status"),
        ("recall priya", 0, "questions", "id recalled"),
        ("drift priya", 0, "naive rederived", ""),
    ],
)
def test_json_keys_and_exit_codes(run, line, code, keys, item_keys):
    result = run(f"{line} --json")
    assert (result.code, run(line).code) == (code, code)
    assert set(keys.split()) <= set(result.json)
    if item_keys:
        assert set(item_keys.split()) <= set(result.json[keys.split()[-1]][0])


def test_sweep_names_both_caps(run):
    assert "Set the cap to 20 memories. That is the minimum, 17 memories," in run("sweep priya").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "text", "said"),
    [
        ("plan f", "", "f: the file is empty. Export"),
        ("plan f", "[]", "f: it holds no memories"),
        ("plan f", "hello", "f, line 1: this is not a store"),
        ("plan f", '{"content": "a"}\n\n{"content": ', "f, line 3: this is not valid JSON"),
        ("plan f", '{"content": "a"}\n7\n', "f, line 2: this is not a JSON object"),
        ("plan f", '{"content": "a"}\nnull\n', "f, line 2: "),
        ("plan f", '[{"content": "a"},\n{"wisdom": "b"}]', "f, line 2 (record 2): the memory has no content"),
        ("plan f", jsonl([memory("a"), memory("a", 1)]), "f, line 2: the id 'a' already"),
        ("plan f", jsonl([memory("a", authority=7)]), "Write it as a number from 0 to 1"),
        ("plan f", jsonl([memory("a", created_at="2026-02-30")]), "f, line 1: created_at"),
        ("plan f", jsonl([memory("a", created_at=17120112123)]), "f, line 1: created_at"),
        ("plan f", jsonl([memory("a", rewordings=["x"])]), "f, line 1: rewordings"),
        ("sweep f", jsonl([memory("a")]), "Name one with --exam"),
        ("drift f", jsonl([memory("a", retired_as="deleted")]), "no live memories"),
        ("sweep priya --exam f", "", "f: the exam has no questions"),
        ("sweep priya --exam f", "\n[[question]\n", "line 2"),
        ("sweep priya --exam f", EXAM + '[[question]]\nneds = "a"', "f, line 5 (question 2): neds is not"),
        ("sweep priya --exam f", EXAM * 2, "used 2 times"),
        (
            "plan priya --policy f",
            "[salience]\nuze = 1",
            "f, line 2: salience.uze is not a known key. Perhaps",
        ),
        ("plan priya --policy f", "cap = 0", "f, line 1: cap"),
        ("plan priya --set cap", "", "KEY=VALUE"),
        ("plan priya --set salience.use=nan", "", "--set: the weight of the use signal"),
        ("plan priya --set half_life_days.rule=0", "", "above 0"),
        ("plan priya --as-of soon", "", "--as-of"),
        ("plan priya --scope pria", "", "Perhaps you meant 'priya'"),
        ("plan absent", "", "no such file"),
        ("why priya Priya", "", "Give one of these ids"),
        ("sweep priya --target nan", "", "--target"),
        ("recall priya work --weight 3", "", "--weight"),
        ("drift priya --keep 0", "", "--keep"),
    ],
)
def test_bad_input_names_the_place_and_the_mend(run, line, text, said):
    result = run(line, f=text)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"created_at": None}, ""),
        ({"retired_as": "deleted"}, ""),
        ({}, "--as-of 2001-01-01"),
        ({"content": "?"}, ""),
    ],
)
def test_sparse_stores_work(run, command, fields, options):
    result = run(f"{command} {options}", s=jsonl([memory("a", **fields)]), e=EXAM)
    assert (result.code, result.err) == (0, "")
    assert result.out


@pytest.mark.parametrize("command", ["plan s", "why s a", "recall s fact", "sweep s --exam e"])
def test_markup_and_control_codes_are_shown_as_text(run, command):
    shown = run(command, s=jsonl([memory("a", content="fact [/b] :cat: \x1b[2J")]), e=EXAM).out
    assert r"fact [/b] :cat: \x1b[2J" in shown
    assert "\x1b" not in shown
