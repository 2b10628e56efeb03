"""What a cap buys, for an agent that loads its memories and for one that retrieves them."""

import pytest

from builders import jsonl
from whyforget import InputError, Study

NOTES = {
    "old": "Ana lives in Porto",
    "trip": "Ana flies to Rome tomorrow",
    "copy": "Ana has a cat",
    "tea": "Ana drinks green tea",
    "cat": "Ana has a cat",
    "new": "Ana lives in Faro",
}


@pytest.fixture
def store(tmp_path):
    notes = [
        {"id": id, "content": content, "created_at": f"2026-0{month}-01T00:00:00Z"}
        for month, (id, content) in enumerate(NOTES.items(), 1)
    ]
    (tmp_path / "store.jsonl").write_text(jsonl(notes))
    return tmp_path / "store.jsonl"


def log_of(store, *ids):
    searches = [
        {"time": f"2026-06-{day:02}T12:00:00Z", "question": "Ana?", "memory_ids": [id]}
        for day, id in enumerate(ids, 2)
    ]
    (log := store.with_name("log.jsonl")).write_text(jsonl(searches))
    return log


def test_an_unknown_agent_is_told_both():
    study = Study.open("sample:priya", cap=5).replace(exam=None)
    benefit = study.benefit(price=3, rate=1000)
    tokens = study.capacity().at(5).tokens_saved
    assert (benefit.agent, benefit.tokens_per_request, benefit.headline) == ("unknown", tokens, "")
    assert benefit.money_per_month == pytest.approx(tokens * 0.09)
    assert [sentence[:3] for sentence in benefit.sentences] == ["If ", "If "]


def test_a_memory_file_saves_its_cut_lines_on_every_request(store):
    benefit = Study.open(store, policy="file-order", cap=4).benefit()
    assert (benefit.agent, benefit.tokens_per_request, benefit.money_per_month) == ("loads", 9, None)
    assert "saves 9 estimated tokens on every request" in benefit.sentences[0]


@pytest.mark.parametrize(("cap", "hidden"), [(6, 0), (4, 2), (3, 3), (1, 2)])
def test_a_retrieving_agent_gains_only_poor_hits_and_no_copy_whose_original_goes(store, cap, hidden):
    log = log_of(store, "old", "trip", "copy", "tea", "cat", "new")
    benefit = (
        Study.open(store, log=log, policy="lru", cap=cap).replace(uses_only=True).benefit(price=3, rate=9)
    )
    assert (benefit.agent, benefit.tokens_per_request, benefit.money_per_month) == ("retrieves", 0, 0)
    assert (benefit.hits.logged, benefit.hits.poor, benefit.hits.poor_hidden) == (6, 3, hidden)


@pytest.mark.slow
def test_a_cap_that_buys_nothing_says_so_first_and_still_stands(store, cli, tmp_path):
    given = (store, "--log", log_of(store, *["new"] * 25), "--policy", "lru")
    found = cli("sweep", *given, "--json").json
    assert found["benefit"]["buys_nothing"]
    assert found["benefit"]["cap"] == found["cap"]
    assert cli("sweep", *given).out.startswith("You may not need a cap: ")
    cli("report", *given, "--price", "3", "--rate", "10", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert f"<h1>{found['benefit']['headline']}</h1>" in page
    assert f" {found['cap']} memor" in page.split("</h1>")[1].split("</p>")[0]
    assert "--price 3.0 --rate 10.0" in page


@pytest.mark.parametrize(
    "given", [{"price": 3}, {"price": -1, "rate": 1}, {"price": 1, "rate": float("nan")}]
)
def test_money_takes_two_amounts(store, given):
    with pytest.raises(InputError, match=r"price|rate"):
        Study.open(store).benefit(**given)
