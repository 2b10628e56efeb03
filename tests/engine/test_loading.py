import pytest

from builders import days_ago, jsonl, memory
from whyforget import InputError, load_store


def test_a_folder_loads_as_one_store_and_names_what_it_passed_over(tmp_path):
    (tmp_path / "a.jsonl").write_text(jsonl([memory("a")]))
    (tmp_path / "notes.md").write_text("- Ana is vegan\n- Ana cycles\n")
    (tmp_path / "prose.md").write_text("# Read me\n\n```\nNo items here.\n```")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    (tmp_path / ".hidden.jsonl").write_text(jsonl([memory("h")]))
    store = load_store(tmp_path)
    assert sorted(store.records["content"]) == ["Ana cycles", "Ana is vegan", "Fact a"]
    assert "photo.png, prose.md" in store.notices[-1].message


def test_a_faulty_store_in_a_folder_stops_the_load(tmp_path):
    (tmp_path / "a.jsonl").write_text(jsonl([memory("a")]))
    (tmp_path / "b.jsonl").write_text(jsonl([memory("b", created_at="soon")]))
    with pytest.raises(InputError, match=r"b\.jsonl, line 1"):
        load_store(tmp_path)


def test_reading_options_reach_the_reader(cli, tmp_path):
    table, more, usage = tmp_path / "t.csv", tmp_path / "more.jsonl", tmp_path / "usage.jsonl"
    table.write_text("id,wisdom,created_at\na,Always say please,03/04/2026\n")
    more.write_text(jsonl([{"id": "b", "wisdom": "Ana cycles"}]))
    usage.write_text(jsonl([{"id": "a", "time": days_ago(0)}]))
    options = [
        "--map",
        "content=wisdom",
        "--date-order",
        "dmy",
        "--with",
        more,
        "--usage",
        usage,
        "--no-infer",
    ]
    planned = cli("plan", table, *options, "--json").json
    assert {row["id"]: row["salience"] for row in planned["memories"]} == {"a": 0.55, "b": 0.5}


@pytest.mark.parametrize("option", [("--map", "content"), ("--date-order", "ymdh"), ("--decimal", ";")])
def test_a_bad_reading_option_is_named(cli, option):
    run = cli("inspect", "priya", *option)
    assert run.code == 2
    assert option[0] in run.err
