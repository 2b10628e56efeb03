"""With a scope, only that user is read, and every answer is the one that the whole store gives."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest

import fleets
import whyforget
from builders import POLICY_NAMES
from one_user import LARGE_VARIABLE, READING, answers, assert_same_alone
from seams.parts import limit_files, never_whole, small_pieces
from whyforget import InputError, ReadOptions, Study

ROWS = [
    {"user_id": "ana", "id": "m1", "text": "Ana is allergic to nuts", "created": "2026-01-01"},
    {"user_id": "ben", "id": "m2", "text": "Ben lives in Leeds", "created": "2026-01-02"},
    {"user_id": "ana", "id": "m3", "text": "Ana asked about trains", "created": "2026-01-03"},
    {"user_id": "ben", "id": "m4", "text": "Ben prefers tea", "created": "2026-03-01"},
    {"user_id": "cy", "id": "m5", "text": "Cy plays the cello", "created": "2026-01-05"},
]


def parquet(path, rows=ROWS, **columns):
    table = pl.DataFrame(rows, infer_schema_length=None)
    table.with_columns(pl.Series(name, values) for name, values in columns.items()).write_parquet(path)
    return path


def sqlite(path, rows):
    table = pl.DataFrame(rows, infer_schema_length=None)
    with closing(sqlite3.connect(path)) as link, link:
        link.execute(f"create table notes ({', '.join(table.columns)})")
        link.executemany(f"insert into notes values ({', '.join('?' * table.width)})", table.rows())
    return path


@pytest.fixture
def store(tmp_path):
    return parquet(tmp_path / "memories.parquet")


def test_only_that_user_is_held_yet_the_date_and_the_users_are_the_whole_stores(store):
    with never_whole():
        study = Study.open(store, scope="ana")
    assert study.store.records["id", "position"].rows() == [("m1", 0), ("m3", 2)]
    assert study.ranking.as_of == datetime(2026, 3, 1, tzinfo=UTC)
    assert study.store.scopes == {"ana": 2, "ben": 2, "cy": 1}
    assert study.store.fingerprint == Study.open(store).store.fingerprint
    assert b"1 of 3 users" in study.report()
    assert study.report() == Study.open(store).replace(scope="ana").report()


def test_an_unknown_user_gets_the_same_suggestion(store):
    with (
        pytest.raises(InputError, match=r"'anna'.*'ana'"),
        never_whole(),
    ):
        Study.open(store, scope="anna")


def draw_store(draw, folder, shape):
    records = [
        {name: value for name, value in record.items() if name not in ("position", "state")} | {"id": f"m{n}"}
        for n, record in enumerate(fleets.draw_records(draw, 60))
    ]
    if shape == "parts":
        return fleets.write_parts(draw, folder / "parts", records, faulty=False), records
    rows = [*records, *draw.sample(records, 3)]
    draw.shuffle(rows)
    write = {"parquet": parquet, "sqlite": sqlite, "jsonl": fleets.write_lines}[shape]
    return write(folder / f"store.{shape}", rows), records


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "shape"), list(enumerate(["parquet", "parts", "sqlite", "jsonl"])))
def test_untidy_fleets_with_an_exam_and_a_log_give_the_same_answers(tmp_path, monkeypatch, shape, seed):
    monkeypatch.setenv(LARGE_VARIABLE, "0" if shape in ("jsonl", "parts") else "")
    small_pieces(monkeypatch, 1_500)
    draw = random.Random(seed)
    path, records = draw_store(draw, tmp_path, shape)
    questions = [
        {"id": f"q{n}", "text": one["content"], "needs": [[one["id"]]]}
        | ({"scope": one["scope"]} if n % 2 else {})
        for n, one in enumerate(draw.sample(records, 16))
    ]
    (exam := tmp_path / "exam.json").write_text(json.dumps({"question": questions}))
    searches = [
        {"time": f"2025-{draw.randint(5, 9):02}-01", "scope": one["scope"], "memory_ids": [one["id"]]}
        for one in (*draw.choices(records, k=30), {"scope": "ana", "id": "gone"})
    ]
    log = fleets.write_lines(tmp_path / "log.jsonl", searches)
    options = ReadOptions(table="notes" if shape == "sqlite" else None)
    assert_same_alone(path, draw.choice(records)["scope"], options=options, exam=exam, log=log, cap=4)


@pytest.mark.slow
@pytest.mark.parametrize("policy", POLICY_NAMES)
def test_every_policy_ranks_alike_with_derived_ids(tmp_path, policy):
    records = fleets.draw_records(random.Random(5), 80)
    rows = [{name: one.get(name) for name in ("scope", "content", "created_at")} for one in records]
    path = parquet(tmp_path / "store.parquet", rows)
    with never_whole():
        alone = Study.open(path, scope="ana", policy=policy, cap=3).plan()
    whole = Study.open(path, policy=policy, cap=3).replace(scope="ana").plan()
    assert alone.memories.drop("row").equals(whole.memories.drop("row"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "scope"),
    [
        ({"user_id": [7, 8, 7, 8, 9]}, "7"),
        ({"user_id": [7.0, 8.0, 7.0, None, 9.0]}, "7"),
        ({"user_id": [" de\u0301e", "ben", "dée ", "ben", '="dée"']}, "dée"),
        ({"user_id": ["ana", None, "ana", " ", "cy"]}, ""),
        ({"created": [datetime(2026, 1, day, tzinfo=UTC) for day in (1, 9, 3, 4, 5)]}, "ana"),
        ({"created": ["1 Jan 2026", "2026-02-01T23:00:00-05:00", "1767225600", "2026-02-02", None]}, "ana"),
        ({"created": ["2026-01-01", "2150-01-01", "2026-01-03", "2151-01-01", "2026-02-01"]}, "ana"),
        ({"created": [f"215{year}-01-01" for year in range(5)]}, "ana"),
        ({"position": [9, 3, 4, 1, 0]}, "ana"),
        ({"position": [9, None, None, 1, 0]}, "ana"),
    ],
)
def test_names_and_dates_are_read_as_in_the_whole(tmp_path, columns, scope):
    assert_same_alone(parquet(tmp_path / "store.parquet", **columns), scope, only=READING)


def test_a_folder_may_name_its_users_and_its_date_and_hold_other_files(tmp_path):
    for user, day in (("ana", "03-02"), ("ben", "03-09")):
        (folder := tmp_path / "parts" / f"user_id={user}").mkdir(parents=True)
        rows = pl.DataFrame(ROWS).filter(user_id=user).drop("user_id")
        rows.write_parquet(folder / f"export-2026-{day}.parquet")
        rows.with_columns(pl.col("id") + "b").write_csv(folder / "more.csv")
    (tmp_path / "parts" / "manifest-2027-01-01.json").write_text('{"parts": 2}')
    assert_same_alone(tmp_path / "parts", "ben", (*READING, "ask"))
    assert (
        Study.open(tmp_path / "parts", scope="ana").export_dates()
        == Study.open(tmp_path / "parts").export_dates()
    )


def test_empty_rows_and_lines_take_no_position(tmp_path, monkeypatch):
    header = {name: name for name in ROWS[0]}
    assert_same_alone(parquet(tmp_path / "store.parquet", [ROWS[1], {}, header, *ROWS]), "ana", only=READING)
    monkeypatch.setenv(LARGE_VARIABLE, "0")
    small_pieces(monkeypatch, 200)
    (lines := tmp_path / "store.jsonl").write_text("\ufeff" + "\r\n \r\n".join(map(json.dumps, ROWS)))
    assert_same_alone(lines, "ana", only=READING)


@pytest.mark.parametrize(
    ("columns", "options", "scope"),
    [
        ({"user_id": ["7.0", "7.1", "7.0", "7.1", "7"]}, {}, "7.0"),
        ({"id": ["1.0", "2.1", "3.0", "4", "5"]}, {}, "ana"),
        ({"created": ["01.02.2026", "01.20.2026", "01.03.2026", "09.01.2026", "01.05.2026"]}, {}, "ana"),
        ({"text": ["Tea", None, "Nuts", None, "Cello"]}, {"skip_bad_rows": True}, "ana"),
        ({"user_id": ["ana", "ana.notes", "ana", "ben", "ben"]}, {"group_namespaces": True}, "ana"),
        ({"meta": ['{"by": "x"}', '{"by": "y"}'] * 2 + ["{}"]}, {"map": {"scope": "meta.by"}}, "x"),
    ],
)
def test_what_depends_on_other_users_rows_is_read_whole(tmp_path, columns, options, scope):
    path = parquet(tmp_path / "store.parquet", **columns)
    study = Study.open(path, scope=scope, options=ReadOptions(**options))
    assert study.store.records.equals(Study.open(path, options=ReadOptions(**options)).store.records)


def test_a_table_column_that_only_looks_like_json_for_one_user_keeps_its_quotes(tmp_path):
    rows = [row | {"text": f'"{row["text"]}"'} if row["id"] != "m2" else row for row in ROWS]
    study = Study.open(sqlite(tmp_path / "store.db", rows), scope="ana", options=ReadOptions(table="notes"))
    assert study.find("nuts")["content"][0] == '"Ana is allergic to nuts"'


def test_the_users_own_bad_row_is_reported_at_its_place_and_anothers_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv(LARGE_VARIABLE, "0")
    blank = parquet(tmp_path / "b.parquet", text=["Nuts", None, "Trains", "Tea", "Cello"])
    assert len(Study.open(blank, scope="ana").store) == 2
    small_pieces(monkeypatch, 200)
    rows = [row | {"created": "soon"} if row["id"] == "m3" else row for row in ROWS]
    for path, place in (
        (parquet(tmp_path / "a.parquet", rows), "row 3"),
        (
            fleets.write_lines(
                tmp_path / "a.jsonl", [*rows[:2], ROWS[4], *rows[2:4], {**ROWS[4], "id": "m6"}]
            ),
            "line 4",
        ),
    ):
        with pytest.raises(InputError, match=place):
            Study.open(path, scope="ana")


@pytest.mark.slow
def test_the_rest_is_read_on_demand(store):
    ana, whole = Study.open(store, scope="ana", cap=1), Study.open(store, cap=1)
    assert answers(ana.replace(scope="ben")) == answers(whole.replace(scope="ben"))
    assert ana.replace(scope=None).memories().equals(whole.memories())
    assert ana.ask("it forgot the cello", user="cy").id == "m5"
    assert whyforget.rank(ana.store).memories.height == 5
    assert len(Study.open(ana.store).store) == 5
    with pytest.raises(InputError, match=r"'benn'.*'ben'"):
        ana.replace(scope="benn")


def test_an_exam_that_comes_later_is_placed_among_all_users(store, tmp_path):
    asked = [{"id": id, "text": "What?", "needs": [[id]]} for id in ("m1", "m2")]
    (exam := tmp_path / "exam.json").write_text(json.dumps({"question": asked}))
    assert Study.open(store, scope="ana").replace(exam=exam).grading.questions["id"].to_list() == ["m1"]


def test_saving_a_study_of_one_user_saves_every_user(store, tmp_path):
    Study.open(store, scope="ana", workspace=tmp_path / "w.db").save("bot", actor="me")
    assert len(Study.open("workspace:bot", workspace=tmp_path / "w.db").store) == 5


@pytest.mark.slow
def test_importing_the_store_of_such_a_study_imports_every_user(store, tmp_path):
    workspace = whyforget.Workspace(tmp_path / "w.db")
    assert workspace.import_store(Study.open(store, scope="ana").store, "bot", actor="me").memories == 5


@pytest.mark.slow
def test_the_benchmark_compares_two_processes(measure):
    *_, memory = measure("one-user", "--memories", 5000, "--repeats", 1, "--json").json["one_user"]
    assert memory["ratio"] == pytest.approx(memory["measured"] / memory["yardstick"])


def test_a_file_over_the_limit_gives_one_user_after_another_or_says_why_not(tmp_path, monkeypatch, cli):
    rows = [
        ROWS[n % 5] | {"id": f"m{n}", "text": random.Random(n).randbytes(4_000).hex()} for n in range(400)
    ]
    path = parquet(tmp_path / "store.parquet", rows)
    limit_files(monkeypatch, 1_200_000)
    small_pieces(monkeypatch, 500_000)
    assert len(Study.open(path, scope="ana").replace(scope="cy").memories()) == 80
    refused = cli("plan", path, "--scope", "ana", "--skip-bad-rows")
    assert "one user cannot be read alone, since --skip-bad-rows needs every row" in refused.err
    assert "--cluster local" in refused.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ("plan",),
        ("inspect",),
        ("why", "allergy to a nut"),
        ("ask", "it forgot my allergy"),
        ("health",),
        ("forecast",),
        ("recall", "nuts"),
        ("compare",),
        ("drift",),
        ("summary",),
        ("lineage",),
    ],
)
def test_commands_read_only_the_user_and_say_the_same(store, tmp_path, cli, command):
    name, *more = command
    lines = fleets.write_lines(tmp_path / "memories.jsonl", ROWS)
    with never_whole():
        alone = cli(name, store, *more, "--scope", "ana", "--cap", 1)
    whole = cli(name, lines, *more, "--scope", "ana", "--cap", 1)
    assert alone.code == whole.code
    assert (alone.out + alone.err).replace("parquet", "jsonl") == whole.out + whole.err
