"""A store too large to hold opens on a summary, and is read one user at a time."""

import polars as pl
import pytest

from live_sql import LangGraphSqlite
from one_user import LARGE_VARIABLE
from seams.parts import never_whole, small_pieces

SIZES = {"ana": 6, "benjamin": 3, "bernadette": 1}
ROWS = [
    {"scope": user, "id": f"m{n}", "content": f"{user} likes tea no. {n}", "created_at": f"2026-01-0{n + 1}"}
    for user, size in SIZES.items()
    for n in range(size)
]


@pytest.fixture(autouse=True)
def _large(monkeypatch):
    monkeypatch.setenv(LARGE_VARIABLE, "5")
    with never_whole():
        yield


@pytest.fixture
def store(tmp_path):
    pl.DataFrame(ROWS).write_parquet(path := tmp_path / "fleet.parquet")
    return path


def test_the_summary_says_what_is_known_and_leads_to_a_user(serve, visit, store):
    serve(store, "--cap", 2)
    page = visit()
    assert page.headline.startswith("10 memories of 3 users")
    assert "2 of 3 users have more stored than a cap of 2 memories." in page.text
    assert "Users have from 1 to 6 memories. Half have at most 3" in page.text
    assert "No user has more stored than a cap of 6 memories." in page.set("large-cap", 6).text
    assert "ana" not in page.set("Find a user", "BE").text.split()
    assert "scope=benjamin" in page.set("Find a user", "benj").address
    assert "benjamin likes tea" in page.text
    assert page.press("← Every user").headline.startswith("10 memories")


@pytest.mark.parametrize(
    ("path", "sections"),
    [
        ("store", ()),
        ("", ()),
        ("choose", ("Exam", "Time", "Defend")),
        ("audit", ("Changes", "Ledger")),
        ("policies", None),
        ("compaction", None),
    ],
)
def test_every_page_works_for_one_user(serve, visit, store, path, sections):
    serve(store, "--cap", 2)
    page = visit(f"/{path}?scope=ana").unfold()
    for name in page.control("section", can="format_func").options if sections is None else sections:
        assert not page.section(name).errors
    assert page.headline
    assert not page.errors


def test_a_page_for_every_user_gives_the_command(serve, visit, store):
    serve(store, "--cap", 2)
    page = visit("/choose")
    assert page.headline.startswith("This page needs a user")
    assert page.app.code[0].value == f"whyforget report {store} --cap 2 --cluster local -o report.html"


def test_one_user_cannot_be_saved_as_the_store(serve, visit, store):
    serve(store)
    assert "A snapshot holds every user" in visit("/?scope=ana").unfold("Save to the workspace").text


def test_an_unknown_user_in_the_address_gets_a_suggestion(serve, visit, store):
    serve(store)
    page = visit("/?scope=anna")
    assert page.errors == ["The address: there is no user 'anna'. Perhaps you meant 'ana'."]
    assert page.headline.startswith("10 memories")


def test_mask_hides_names_and_files_and_a_user_goes_by_number(serve, visit, store):
    serve(store)
    page = visit("/?mask=True")
    assert not any(word.encode() in page.sent for word in ("benjamin", "bernadette", "fleet.parquet"))
    assert "user=2" in page.set("Find a user", "User 2").address
    assert b"benjamin" not in visit(page.address).sent
    assert "User 2 (3)" in visit(page.address).text


def test_one_users_bad_row_leaves_the_others_open(serve, visit, tmp_path):
    rows = [row | {"content": None} if row["content"] == "benjamin likes tea no. 1" else row for row in ROWS]
    pl.DataFrame(rows).write_parquet(path := tmp_path / "fleet.parquet")
    serve(path)
    page = visit("/?scope=benjamin")
    assert "row 8: the memory has no content" in page.errors[0]
    assert "ana likes tea" in page.set("Find a user", "ana").text


def test_json_lines_open_a_user_by_where_their_lines_start(serve, visit, tmp_path, monkeypatch):
    small_pieces(monkeypatch, 300)
    pl.DataFrame(ROWS).write_ndjson(path := tmp_path / "fleet.jsonl")
    serve(path)
    assert visit().headline.startswith("10 memories of 3 users")
    assert "bernadette likes tea no. 0" in visit("/?scope=bernadette").text


def test_a_live_store_is_listed_again_on_request(serve, visit, tmp_path):
    live = LangGraphSqlite(tmp_path / "store.db", [(row["scope"], row["id"], row["content"]) for row in ROWS])
    serve(live.name)
    page = visit()
    assert "Export the store as Parquet or JSON Lines first" in page.text
    live.put([("cy", "m0", "Cy is new")])
    assert page.press("refresh").headline.startswith("11 memories of 4 users")
    assert "Cy is new" in page.set("Find a user", "cy").text
