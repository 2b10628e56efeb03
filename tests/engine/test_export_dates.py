import json
from pathlib import Path

import pytest

from whyforget import InputError, ReadOptions, Study, load_store

EXPORTS = Path(__file__).parents[1] / "exports"


def rows(*ids):
    """Memory 3 was made on 3 January."""
    return [{"id": f"m{n}", "content": f"Fact {n}", "created_at": f"2026-01-{n:02}T10:00:00Z"} for n in ids]


def write(folder, name, content):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder / name


def date_of(path, **options):
    date = load_store(path, options=ReadOptions(**options)).export_date
    return f"{date.at:%F %H:%M}", date.by


ESTIMATE = "2026-01-09 10:00", "estimated"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2026-04-30", ("2026-04-30 23:59", "name")),
        ("dump_20260430", ("2026-04-30 23:59", "name")),
        ("dump 30 Apr 2026", ("2026-04-30 23:59", "name")),
        ("April 30, 2026", ("2026-04-30 23:59", "name")),
        ("20260430T081500Z", ("2026-04-30 08:15", "name")),
        ("2026-01-09", ("2026-01-09 23:59", "name")),
        *((name, ESTIMATE) for name in ("2026-01-08", "03-04-2026", "april", "20261340", "9920260430")),
    ],
)
def test_a_date_in_the_name(tmp_path, name, expected):
    assert date_of(write(tmp_path, f"{name}.json", rows(1, 9))) == expected


def test_given_beats_stated_beats_the_name(tmp_path):
    path = write(
        tmp_path, "2026-04-30.json", {"exportedAt": "2026-03-01T09:00:00+01:00", "items": rows(1, 9)}
    )
    assert date_of(path) == ("2026-03-01 08:00", "stated")
    assert date_of(path, dated={path.name: "2026-02-02"}) == ("2026-02-02 00:00", "given")
    for dated in {"other.json": "2026-02-02"}, {path.name: "soon"}:
        with pytest.raises(InputError, match="dated"):
            date_of(path, dated=dated)


def test_only_the_wrapper_or_front_matter_states_a_date(tmp_path):
    own = rows(9)[0] | {"exported_at": "2026-03-01"}
    for content in own, [own], {"items": [own]}, {"exported_at": "2026-01-02", "items": rows(9)}:
        assert date_of(write(tmp_path, "a.json", content)) == ESTIMATE
    notes = write(tmp_path, "a.md", "---\nexported: 2026-03-01\n---\n- Likes tea\n")
    assert date_of(notes) == ("2026-03-01 23:59", "stated")


@pytest.mark.parametrize("pair", ["newest-lost", "dated-inside", "only-a-loss"])
@pytest.mark.parametrize("step", [1, -1])
def test_the_lost_allergy_is_gone_and_the_newest_export_is_the_store(pair, step):
    study = Study.open(*sorted((EXPORTS / pair).iterdir())[::step])
    (lost,) = study.changes().gone["content"]
    assert "allergic" in lost
    assert lost not in study.store.records["content"]
    notices = {notice.kind: notice.message for notice in study.store.notices}
    assert "1 memory" in notices["earlier-exports"]
    assert ("order-in-doubt" in notices) == study.exports()[1].estimated == (pair == "only-a-loss")


def test_a_month_in_the_name_that_disagrees_with_the_estimate_is_a_doubt(tmp_path):
    study = Study.open(write(tmp_path, "april.json", rows(1, 2)), write(tmp_path, "feb.json", rows(1, 2, 3)))
    assert study.changes().gone["id"].to_list() == ["m3"]
    assert study.exports()[1].doubt


def test_the_user_settles_the_order(tmp_path):
    files = write(tmp_path, "a.json", rows(1, 2, 3)), write(tmp_path, "b.json", rows(1, 2))
    assert len(load_store(*files)) == 3
    for options in ReadOptions(in_order=True), ReadOptions(dated={"1": "2026-02-01", "b.json": "2026-03-01"}):
        assert len(load_store(*files, options=options)) == 2


@pytest.mark.parametrize(
    ("files", "size"),
    [
        ({"a.json": rows(1, 2, 3), "b.json": rows(3, 4, 5)}, 5),
        ({"page-1.json": rows(1, 2, 3), "page-2.json": rows(2, 3, 4)}, 4),
        ({"2026-02-01.json": rows(1), "2026-02-02.json": rows(2)}, 2),
        ({"one.md": "- a\n- b\n", "two.md": "- a\n"}, 3),
        ({"2026-02-01.md": "- a\n- b\n", "2026-02-02.md": "- a\n- c\n"}, 4),
    ],
)
def test_the_parts_of_one_export_load_as_one(tmp_path, files, size):
    study = Study.open(*(write(tmp_path, *file) for file in files.items()))
    assert (len(study.store), len(study.exports())) == (size, 1)
