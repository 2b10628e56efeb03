"""A file that is read in pieces gives the records, and the faults, that it gives when read whole."""

import polars as pl
import pytest

from fleets import answers, spread, write_lines
from whyforget import InputError, Policy, ReadOptions, Study, load_store
from whyforget.read.pieces import CannotSplitError, survey


def fleet(size=60):
    return [
        {
            "id": f"m{n}",
            "scope": f"user {n % 7}",
            "content": f"Fact {n}",
            "created_at": f"2026-01-{n % 28 + 1:02}",
        }
        for n in range(size)
    ]


def fault_of(read):
    with pytest.raises(InputError) as raised:
        read()
    return str(raised.value)


def test_a_large_file_is_cut_between_lines_and_every_line_keeps_its_number(tmp_path):
    path = write_lines(tmp_path / "fleet.jsonl", fleet())
    pieces = survey("fleet.jsonl", path, ReadOptions(), piece_bytes=1_000).pieces
    rows = [piece.read(ReadOptions()).rows for piece in pieces]
    assert len(pieces) > 4
    assert [id for each in rows for id in each.cells["id"]] == [f"m{n}" for n in range(60)]
    assert rows[-1].place(len(rows[-1].cells) - 1) == "fleet.jsonl, line 60"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"created_at": "soon"}, "line 53: created_at"),
        ({"content": " "}, "line 53: the memory has no content"),
        ({"id": "m3"}, "line 53: the id 'm3' already names another memory, at line 4"),
    ],
)
def test_a_bad_row_in_a_late_piece_names_its_file_and_line(workers, tmp_path, change, named):
    records = fleet()
    records[52] |= change
    (tmp_path / "parts").mkdir()
    write_lines(tmp_path / "parts/a.jsonl", fleet(5))
    write_lines(tmp_path / "parts/b.jsonl", records)
    fault = fault_of(lambda: spread(workers, tmp_path / "parts"))
    assert f"b.jsonl, {named}" in fault
    assert fault == fault_of(lambda: load_store(tmp_path / "parts"))


def test_broken_json_and_a_bad_parquet_row_name_their_places(workers, tmp_path):
    lines = write_lines(tmp_path / "fleet.jsonl", fleet())
    lines.write_text(lines.read_text().replace('"Fact 50",', '"Fact 50,'))
    assert "fleet.jsonl, line 51: this is not valid JSON" in fault_of(lambda: spread(workers, lines))
    records = fleet()
    records[41]["created_at"] = "soon"
    pl.DataFrame(records).write_parquet(table := tmp_path / "fleet.parquet")
    assert "fleet.parquet, row 42: created_at" in fault_of(lambda: spread(workers, table))


@pytest.mark.parametrize("text", ["", "\n\n", "[]", '{"name": "no text"}\n' * 200])
def test_a_file_with_no_memories_is_refused_alone_and_passed_over_among_parts(workers, tmp_path, text):
    (tmp_path / "parts").mkdir()
    (other := tmp_path / "parts/other.jsonl").write_text(text)
    assert fault_of(lambda: spread(workers, other)) == fault_of(lambda: load_store(other))
    assert "no file in this folder holds memories" in fault_of(lambda: spread(workers, other.parent))
    write_lines(tmp_path / "parts/part.jsonl", fleet())
    (tmp_path / "parts/README.md").write_text("These are our memories, exported every night.\n")
    assert spread(workers, other.parent).inspect() == Study.open(str(other.parent)).inspect()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\n\n").rstrip().encode(),
        lambda text: text.replace('"content"', '"text"').replace('"scope"', '"user_id"').encode(),
        lambda text: (
            text.replace('"content": "', '"content": {"text": "').replace('", "cre', '"}, "cre').encode()
        ),
    ],
)
def test_lines_as_people_save_them_give_the_same_answers(workers, tmp_path, saved):
    path = write_lines(tmp_path / "fleet.jsonl", fleet())
    path.write_bytes(saved(path.read_text()))
    shared = spread(workers, path, policy=Policy(cap=3))
    assert shared.partitions.count > 2
    assert answers(shared) == answers(Study.open(str(path), cap=3))


def test_a_legacy_encoding_must_be_named_since_pieces_could_be_guessed_differently(workers, tmp_path):
    path = write_lines(tmp_path / "fleet.jsonl", fleet())
    path.write_bytes(path.read_text().replace("Fact 55", "Le café préféré de Zoé").encode("cp1252"))
    assert "it is not UTF-8" in fault_of(lambda: spread(workers, path))
    named = spread(workers, path, options=ReadOptions(encoding="cp1252"), scope="user 6")
    assert named.why("m55").content == "Le café préféré de Zoé"


def test_what_only_one_process_can_read_is_told_apart(workers, tmp_path):
    (tmp_path / "MEMORY.md").write_text("- Ana is vegan\n")
    with pytest.raises(CannotSplitError, match=r"MEMORY\.md is not JSON Lines or Parquet"):
        spread(workers, tmp_path)
    log = write_lines(
        tmp_path / ".log.jsonl", [{"time": "2026-02-01", "scope": "user 1", "question": "Fact?"}]
    )
    with pytest.raises(CannotSplitError, match="the log names no memories"):
        spread(workers, write_lines(tmp_path / "fleet.jsonl", fleet()), log=str(log))


def outcome(study):
    try:
        return answers(study())
    except InputError as fault:
        return fault.problem.split(" (nor can")[0]


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(
    ("field", "early", "late"),
    [
        ("scope", ["1.0", "2.0"], ["1.0", "7.1"]),
        ("importance", ["0.9"], ["high"]),
        ("importance", ["high", *[None] * 29], ["low", *[None] * 29]),
        ("created_at", ["03/04/2026"], ["03/25/2026"]),
        ("created_at", ["03.04.2026"], ["03.25.2026"]),
        ("created_at", ["25/03/2026"], ["03/25/2026"]),
        ("access_count", ["1.234"], ["2,0"]),
    ],
)
def test_how_a_file_is_written_is_judged_from_all_its_pieces(workers, tmp_path, field, early, late, skip):
    values = [*(early * 30)[:30], *(late * 30)[:30]]
    pl.DataFrame(fleet()).with_columns(pl.Series(field, values)).write_parquet(path := tmp_path / "f.parquet")
    asked = {"policy": Policy(cap=3), "options": ReadOptions(skip_bad_rows=skip)}
    shared = outcome(lambda: spread(workers, path, piece_bytes=8_000, **asked))
    assert shared == outcome(lambda: Study.open(str(path), **asked))


def test_a_folder_as_spark_writes_it_has_its_users_and_no_more(workers, tmp_path):
    rows = pl.DataFrame({"id": ["a", "b"], "content": ["Vegan", "Cycles"]})
    for folder, part in {
        "day=1/user_id=ana%20b": rows,
        "day=2/user_id=ana%20b": rows.clear(),
        "day=2/user_id=bo": rows.drop("id"),
        "_temporary/0/user_id=cy": rows,
    }.items():
        part.write_parquet(tmp_path / folder / "part-0.parquet", mkdir=True)
    alone = Study.open(str(tmp_path), cap=1)
    assert alone.store.scopes == {"ana b": 2, "bo": 2}
    assert Study.open(str(tmp_path), scope="bo").inspect().memories == 2
    assert answers(spread(workers, tmp_path, policy=Policy(cap=1))) == answers(alone)
