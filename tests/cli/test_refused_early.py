"""What is missing or too large is refused before the store is read, and before any worker starts."""

import json

import polars as pl
import pytest

from one_user import never_whole
from seams.read import forbid_workers, lower_limit, machine_fits, open_upload
from whyforget import InputError

ROWS = pl.DataFrame({"scope": ["ana", "ben"] * 50, "content": [f"Note {n}" for n in range(100)]})
EXAM = ("--exam", "exam.toml")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forbid_workers(monkeypatch)
    ROWS.write_ndjson("store.jsonl")
    (tmp_path / "exam.toml").write_text(
        '[[question]]\nid = "q"\nscope = "ana"\ntext = "What?"\nneeds = [["m"]]'
    )
    (tmp_path / "parts").mkdir()
    for number in range(2):
        ROWS.write_parquet(f"parts/{number}.parquet")


def sparse(path):
    with path.open("wb") as file:
        file.truncate(10**9 + 1)
    return path


@pytest.mark.parametrize("cluster", [(), ("--cluster", "local")])
@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("sweep",), "brings no exam. Name one with --exam FILE, or a log of searches with --log FILE"),
        (("check",), "brings no exam"),
        (("backtest",), "needs a log of searches. Name one with --log FILE"),
        (("sweep", "--exam", "gone.toml"), "gone.toml: it cannot be read"),
        (("inspect", "--log", "gone.jsonl"), "gone.jsonl: it cannot be read"),
        (("inspect", "--policy", "gone.toml"), "gone.toml"),
        (("inspect", "--as-of", "soon"), "soon"),
        (("sweep", *EXAM, "--target", "90"), "--target: 90 is out of range"),
        (("sweep", *EXAM, "--margin", "-1"), "--margin: -1 is out of range"),
        (("report", "-o", "r.html", "--confidence", "1"), "--confidence: 1 is out of range"),
        (("check", *EXAM, "--min-margin", "-1"), "--min-margin: -1 is out of range"),
        (("check", *EXAM, "--junit", "gone/j.xml"), "cannot be written"),
        (("report", "-o", "gone/r.html"), "cannot be written"),
        (("report", "-o", "store.jsonl"), "sources are never changed"),
        (("export", "-o", "plan.doc"), "does not say what to write"),
        (("export", "-o", "gone/deeper/"), "cannot be written"),
        (("export", "-o", "parts/"), "it holds other files"),
    ],
)
def test_what_is_missing_is_said_first_and_nothing_is_left(cli, tmp_path, command, said, cluster):
    before = sorted(tmp_path.rglob("*"))
    with never_whole():
        run = cli(command[0], "store.jsonl", *command[1:], *cluster)
    assert run.code == 2
    assert said in run.err
    assert sorted(tmp_path.rglob("*")) == before


def test_tune_needs_a_log_and_convert_a_place(cli):
    with never_whole():
        assert "needs a log" in cli("tune", "parts").err
        assert "cannot be written" in cli("convert", "parts", "-o", "gone/a.jsonl").err


def test_a_store_that_brings_its_exam_is_not_refused(cli, tmp_path):
    turns = [{"speaker": "Ana", "dia_id": "D1:1", "text": "I row"}]
    talk = {"session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": turns}
    locomo = [{"conversation": talk, "qa": [{"question": "Sport?", "evidence": ["D1:1"]}]}]
    (tmp_path / "locomo.json").write_text(json.dumps(locomo))
    assert cli("sweep", "locomo.json", "--json").json["questions"]


def test_a_file_over_the_limit_is_told_its_ways_forward(cli, tmp_path):
    for store in (sparse(tmp_path / "parts" / "huge.jsonl"), "parts"):
        said = " ".join(cli("inspect", store).err.split())
        assert "huge.jsonl: it is over the limit of 1,000 MB a file" in said
        assert all(way in said for way in ("--cluster local", "--scope", "sweep"))


def test_a_folder_that_cannot_fit_is_refused_whole_but_gives_a_user(cli, monkeypatch):
    machine_fits(monkeypatch, 200)
    assert cli("inspect", "parts").code == 0
    machine_fits(monkeypatch, 199)
    said = " ".join(cli("inspect", "parts").err.split())
    assert "its 200 or so memories cannot fit" in said
    assert "--cluster local" in said
    assert cli("inspect", "parts", "--scope", "ana", "--json").json["memories"] == 50


@pytest.mark.parametrize(
    ("option", "said"), [("--exam", "An exam is read whole"), ("--log", "A log is read whole")]
)
def test_an_exam_or_a_log_over_the_limit_is_not_sent_to_a_cluster(cli, tmp_path, option, said):
    with never_whole():
        refused = cli("sweep", "store.jsonl", option, sparse(tmp_path / "huge.json")).err
    assert said in refused
    assert "--cluster" not in refused


def test_an_upload_over_the_limit_is_told_to_be_served_from_its_path(monkeypatch):
    lower_limit(monkeypatch, "file", 10)
    with pytest.raises(InputError, match="start whyforget serve on its path"):
        open_upload("store.jsonl", ROWS.write_ndjson().encode())
