"""Each command prints and writes with --cluster what it does without."""

import random

import polars as pl
import pytest

from fleets import draw_records, write_exam, write_log, write_parts
from whyforget.cluster import plans


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    draw = random.Random(2)
    records = draw_records(draw, 80)
    monkeypatch.chdir(tmp_path)  # which the workers do not share
    write_parts(draw, tmp_path / "parts", records, faulty=False)
    write_exam(draw, tmp_path / "exam.toml", records)
    write_log(draw, tmp_path / "log.jsonl", records)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "inspect",
        "inspect --json --scope ana",
        "sweep --exam exam.toml",
        "sweep --log log.jsonl --json",
        "check --exam exam.toml --cap 4 --junit out.xml",
        "backtest --log log.jsonl --cap 4 --json --fallback",
        "backtest --log log.jsonl --cap 1 --why 1",
        "report --exam exam.toml --log log.jsonl --cap 4 --redact -o out.html",
        "export --cap 4 -o out.csv",
        "export --cap 999 --cap-only -o out.json",
    ],
)
def test_the_output_is_the_same(cli, address, fleet, command):
    def outcome(*more):
        name, *options = command.split()
        run = cli(name, "parts", *options, *more)
        assert run.code < 2, run.err
        written = [file.read_bytes() for file in fleet.glob("out.*")]
        for file in fleet.glob("out.*"):
            file.unlink()
        return run.code, run.out, written

    assert outcome("--cluster", address) == outcome()


def test_local_workers_show_progress_apart_from_the_answer(cli, fleet):
    run = cli("inspect", "parts", "--json", "--cluster", "local")
    assert run.json == cli("inspect", "parts", "--json").json
    assert "Reading: 0%" in run.err
    assert "Ranking: 0%" in run.err


def test_parquet_parts_hold_the_plan_in_order(cli, address, fleet, monkeypatch):
    monkeypatch.setattr(plans, "PART_ROWS", 10)
    assert cli("export", "parts", "--cap", 2, "-o", "plan/", "--cluster", address).code == 0
    cli("export", "parts", "--cap", 2, "-o", "plan.parquet")
    assert len(list((fleet / "plan").iterdir())) > 2
    assert pl.read_parquet(fleet / "plan").equals(pl.read_parquet(fleet / "plan.parquet"))


def test_a_store_that_cannot_be_split_is_read_by_one_process_and_says_so(cli, address):
    run = cli("sweep", "priya", "--cluster", address)
    assert run.out == cli("sweep", "priya").out
    assert "This runs in one process" in run.err


def test_the_benchmark_compares_the_answers_of_real_runs(measure):
    runs = measure("cluster", "--memories", 5000, "--times", 2, "--repeats", 1, "--json").json["cluster"]
    assert [(run["memories"], run["same_answer"]) for run in runs] == [
        (5000, None),
        (5000, True),
        (10_000, None),
        (7500, True),
    ]
