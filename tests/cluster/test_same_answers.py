"""Real worker processes print and write what one process does, and admit nobody else."""

import os
import random
from pathlib import Path

import httpx
import polars as pl
import pytest
from distributed import Client, Security

from builders import POLICY_NAMES
from fleets import draw_records, outcome, write_exam, write_lines, write_log, write_parts
from seams.parts import running_workers, small_pieces
from whyforget import Study

# Workers run every policy by the same code, so a few serve. WHYFORGET_TEST_SEEDS=16 tries them all.
POLICIES = list(dict.fromkeys(["default", "informative", "random", "file-order", *POLICY_NAMES]))
REPORT, PLAN = "report -o out.html", "export --cap 3 -o out.csv"


@pytest.fixture(scope="module")
def address():
    with running_workers(2) as started:
        yield started


@pytest.fixture(autouse=True)
def _in_small_pieces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # which the workers do not share
    small_pieces(monkeypatch, 4_000)


@pytest.fixture
def same(cli, address):
    """Run a command with and without the cluster, compare the two, and give the first."""

    def run(command, store, *more):
        shared, written = outcome(cli, command, store, *more, "--cluster", address)
        alone, expected = outcome(cli, command, store, *more)
        assert "Reading: 0%" in shared.err or shared.code == 2
        assert (shared.code, shared.out, written) == (alone.code, alone.out, expected)
        assert error_of(shared).split(" (nor can")[0] in error_of(alone)  # it counts only its own piece's
        return shared

    return run


def error_of(run):
    return run.err.partition("Error: ")[2].split(". ")[0]


@pytest.fixture
def untidy(tmp_path):
    draw = random.Random(2)
    records = draw_records(draw, 50)
    write_parts(draw, tmp_path / "parts", records, faulty=False)
    write_exam(draw, tmp_path / "exam.toml", records)
    write_log(draw, tmp_path / "log.jsonl", records)
    return "parts"


def tidy(size=60):
    return [
        {
            "id": f"m{n}",
            "scope": f"user {n % 7}",
            "content": f"Fact {n}",
            "created_at": f"2026-01-{n % 28 + 1:02}",
        }
        for n in range(size)
    ]


@pytest.mark.parametrize(
    "command",
    [
        "sweep --exam exam.toml --details",
        "sweep --log log.jsonl --json",
        "check --exam exam.toml --cap 4 --junit out.xml",
        "backtest --log log.jsonl --cap 4 --json --fallback",
        "backtest --log log.jsonl --cap 1 --why 1",
        "report --exam exam.toml --log log.jsonl --cap 4 --redact -o out.html",
        "export --cap 999 --cap-only -o out.json",
    ],
)
def test_each_command_gives_the_same(same, untidy, command):
    assert same(command, untidy).code < 2


def test_one_user_is_fetched(same):
    path = write_lines(Path("fleet.jsonl"), draw_records(random.Random(2), 50))
    assert same(PLAN, path, "--scope", "ana").code == 0


@pytest.mark.parametrize("seed", range(int(os.environ.get("WHYFORGET_TEST_SEEDS", 4))))
def test_an_untidy_fleet_gets_the_same_answers(same, tmp_path, seed):
    draw, is_faulty = random.Random(seed), seed % 2 == 1
    records = draw_records(draw, draw.randint(40, 70))
    write_parts(draw, tmp_path / "parts", records, faulty=is_faulty)
    unit, cap = draw.choice([("memories", 2), ("memories", 9), ("memories", 60), ("tokens", 70)])
    options = ["--policy", POLICIES[seed % len(POLICIES)], "--cap", cap, "--unit", unit, "--fade"]
    options += ["--set", f"grace_days={draw.choice([0, 30])}"]
    options += ["--as-of", ["latest", "latest-per-scope", "2025-03-15"][seed % 3]]
    options += ["--skip-bad-rows"] * is_faulty + ["--no-infer"] * (seed % 5 == 3)
    options += ["--log", write_log(draw, tmp_path / "log.jsonl", records)] * (seed % 3 == 2)
    exam = ["--exam", write_exam(draw, tmp_path / "exam.toml", records)] * (seed % 4 != 3)
    assert same("inspect --json --details", "parts", *options).code == 0
    assert same("export -o out.json", "parts", *options, *exam).code == 0
    assert same(REPORT, "parts", *options, *exam, "--target", draw.choice([0.3, 0.9])).code == 0


def test_local_workers_show_progress_apart_from_the_answer(cli, untidy):
    run = cli("inspect", untidy, "--json", "--cluster", "local")
    assert run.json == cli("inspect", untidy, "--json").json
    assert "Ranking: 0%" in run.err


def test_parquet_parts_hold_the_plan_in_order(cli, address, untidy):
    assert cli("export", untidy, "--cap", 2, "-o", "plan/", "--cluster", address).code == 0
    cli("export", untidy, "--cap", 2, "-o", "plan.parquet")
    assert len(list(Path("plan").iterdir())) > 2
    assert pl.read_parquet("plan").equals(pl.read_parquet("plan.parquet"))


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["priya"], "the store is not one file"),
        (["MEMORY.md"], "MEMORY.md is not JSON Lines"),
        (["fleet.jsonl", "--log", "log.jsonl"], "the log names no memories"),
    ],
)
def test_what_cannot_be_split_is_read_by_one_process_which_says_why(cli, address, arguments, why):
    Path("MEMORY.md").write_text("- Ana is vegan\n")
    write_lines(Path("fleet.jsonl"), tidy())
    write_lines(Path("log.jsonl"), [{"time": "2026-02-01", "scope": "user 1", "question": "Fact?"}])
    run = cli("inspect", *arguments, "--cluster", address)
    assert run.out == cli("inspect", *arguments).out
    assert f"This runs in one process, since {why}" in run.err


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"created_at": "soon"}, "line 53: created_at"),
        ({"content": " "}, "line 53: the memory has no content"),
        ({"id": "m3"}, "line 53: the id 'm3' already names another memory, at line 4"),
    ],
)
def test_a_bad_row_in_a_late_piece_names_its_file_and_line(same, change, named):
    records = tidy()
    records[52] |= change
    Path("parts").mkdir()
    write_lines(Path("parts/a.jsonl"), tidy(5))
    write_lines(Path("parts/b.jsonl"), records)
    assert f"b.jsonl, {named}" in same("inspect", "parts").err


def test_broken_json_and_a_bad_parquet_row_name_their_places(same):
    lines = write_lines(Path("fleet.jsonl"), records := tidy())
    lines.write_text(lines.read_text().replace('"Fact 50",', '"Fact 50,'))
    assert "fleet.jsonl, line 51: " in same("inspect", lines).err
    records[41]["created_at"] = "soon"
    pl.DataFrame(records).write_parquet("fleet.parquet")
    assert "fleet.parquet, row 42: created_at" in same("inspect", "fleet.parquet").err


@pytest.mark.parametrize("text", ["", "[]", '{"name": "no text"}\n' * 300], ids=len)
def test_a_file_with_no_memories_is_refused_alone_and_passed_over_among_parts(same, text):
    Path("parts").mkdir()
    Path("parts/other.jsonl").write_text(text)
    assert same("inspect", "parts/other.jsonl").code == 2
    assert "no file in this folder holds memories" in same("inspect", "parts").err
    write_lines(Path("parts/part.jsonl"), tidy(5))
    Path("parts/README.md").write_text("These are our memories, exported every night.\n")
    assert same("inspect --json", "parts").json["memories"] == 5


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
def test_lines_as_people_save_them_give_the_same_answers(same, saved):
    path = write_lines(Path("fleet.jsonl"), tidy())
    path.write_bytes(saved(path.read_text()))
    assert same(PLAN, path).code == 0


def test_a_legacy_encoding_must_be_named_since_pieces_could_be_guessed_differently(cli, address):
    path = write_lines(Path("fleet.jsonl"), tidy())
    path.write_bytes(path.read_text().replace("user 6", "Zoé du café").encode("cp1252"))
    assert "it is not UTF-8" in cli("inspect", path, "--cluster", address).err
    named = cli("inspect", path, "--json", "--encoding", "cp1252", "--cluster", address)
    assert "Zoé du café" in named.json["scopes"]


@pytest.mark.parametrize(
    ("field", "early", "late", "skip"),
    [
        ("scope", ["1.0", "2.0"], ["1.0", "7.1"], False),
        ("importance", ["0.9"], ["high"], False),
        ("importance", ["0.9"], ["high"], True),
        ("importance", ["high", *[None] * 29], ["low", *[None] * 29], False),
        ("importance", ["high", *[None] * 29], ["low", *[None] * 29], True),
        ("created_at", ["03/04/2026"], ["03/25/2026"], False),
        ("created_at", ["03.04.2026"], ["03.25.2026"], False),
        ("created_at", ["25/03/2026"], ["03/25/2026"], True),
        ("access_count", ["1.234"], ["2,0"], False),
    ],
)
def test_how_a_file_is_written_is_judged_from_all_its_pieces(same, monkeypatch, field, early, late, skip):
    small_pieces(monkeypatch, 8_000)
    values = [*(early * 30)[:30], *(late * 30)[:30]]
    pl.DataFrame(tidy()).with_columns(pl.Series(field, values)).write_parquet("fleet.parquet")
    same(PLAN, "fleet.parquet", *["--skip-bad-rows"] * skip)


def test_a_folder_as_spark_writes_it_has_its_users_and_no_more(same):
    rows = pl.DataFrame({"id": ["a", "b"], "content": ["Vegan", "Cycles"]})
    for folder, part in {
        "day=1/user_id=ana%20b": rows,
        "day=2/user_id=ana%20b": rows.clear(),
        "day=2/user_id=bo": rows.drop("id"),
        "_temporary/0/user_id=cy": rows,
    }.items():
        part.write_parquet(f"parts/{folder}/part-0.parquet", mkdir=True)
    assert same("inspect --json", "parts").json["scopes"] == {"ana b": 2, "bo": 2}
    assert Study.open("parts", scope="bo").inspect().memories == 2


def test_no_part_of_it_admits_a_client_without_its_certificate(address):
    with Client(address, set_as_default=False) as client:
        assert client.submit(abs, -1).result() == 1
        found = client.scheduler_info()
    worker, about = next(iter(found["workers"].items()))
    assert all(each.startswith("tls://127.0.0.1:") for each in (address, worker, about["nanny"]))

    stranger = Security.temporary()
    stranger.tls_ca_file = (
        Security().tls_ca_file
    )  # it trusts the scheduler, so any refusal is the scheduler's
    for place, security in ((address, stranger), (address.replace("tls", "tcp"), None)):
        with pytest.raises(OSError):  # noqa: PT011
            Client(place, security=security, timeout=1, set_as_default=False)

    for part, page in ((found, "json/identity.json"), (about, "health")):
        page = f"http://127.0.0.1:{part['services']['dashboard']}/{page}"
        assert httpx.get(page, trust_env=False).status_code == 404


def test_the_benchmark_compares_the_answers_of_real_runs(measure):
    runs = measure("cluster", "--memories", 5000, "--times", 2, "--repeats", 1, "--json").json["cluster"]
    assert [(run["memories"], run["same_answer"]) for run in runs] == [
        (5000, None),
        (5000, True),
        (10_000, None),
        (7500, True),
    ]
