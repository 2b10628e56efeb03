"""Every public name explains itself, and every value shows itself briefly."""

import doctest
import inspect
import re
from pathlib import Path

import polars as pl
import pytest

import whyforget

PUBLIC = {name: getattr(whyforget, name) for name in whyforget.__all__}
PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
HOSTILE = "<img src=x>"
EXAMPLES = [
    found
    for public in PUBLIC.values()
    for found in doctest.DocTestFinder().find(public, globs=PUBLIC | {"whyforget": whyforget})
    if found.examples
]


def test_every_name_has_a_docstring_and_so_have_its_documented_methods():
    for name, public in PUBLIC.items():
        # A dataclass without a docstring is given its signature as one.
        assert not (public.__doc__ or f"{name}(").startswith(f"{name}("), name
        methods = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
        ours = [(key, method) for key, method in methods if method.__module__.startswith("whyforget")]
        documented = [(key, method) for key, method in ours if re.search(rf"[`.]{key}\(", PAGE)]
        assert [key for key, method in documented if not method.__doc__] == [], name


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_a_docstrings_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.fixture(scope="module")
def results():
    store = whyforget.store_from_records(
        [{"id": f"m{n}", "content": f"{HOSTILE}\n{n}" * 30} for n in range(30)]
    )
    exam = whyforget.Exam(questions=[{"id": "q", "text": HOSTILE, "needs": "m9"}])
    ranking = whyforget.rank(store)
    plan, grading = whyforget.cut(ranking, 2), whyforget.grade(ranking, exam)
    made = [store, exam, ranking, plan, grading, whyforget.explain(plan, "m9"), whyforget.drift(ranking)]
    made.append(whyforget.Study.open(store, exam=exam))
    made.append(
        whyforget.Pass(changes=plan.memories.select("scope", "id", "content", "status", change="status"))
    )
    return {type(one).__name__: one for one in (*made, whyforget.sweep(grading), whyforget.check(grading, 2))}


def test_every_class_has_a_short_repr(results, tmp_path):
    workspace = whyforget.Workspace(tmp_path / "workspace.db")
    workspace.import_store(results["Store"], "bot", actor="ann")
    values = [
        *results.values(),
        results["Exam"].questions[0],
        whyforget.Policy(),
        whyforget.ReadOptions(),
        whyforget.Cue(["diet"]),
        whyforget.Event("ana", "m1", "pin"),
        whyforget.InputError("a", "b", "c"),
        whyforget.Searcher(results["Ranking"]),
        whyforget.Scorer("mine", "Mine.", {"base": pl.lit(1)}),
        whyforget.Reader("mine", bool, list),
        whyforget.File("big", b"x" * 1000),
        workspace,
        whyforget.status("bot", workspace=workspace),
    ]
    assert {type(value) for value in values} == set(filter(inspect.isclass, PUBLIC.values()))
    assert [text for text in map(repr, values) if len(text) > 200 or "\n" in text or " at 0x" in text] == []


def test_results_are_tables_in_which_text_stays_text(results):
    for result in results.values():
        html = result._repr_html_()
        assert "<td>" in html
        assert HOSTILE not in html
    assert "&lt;img src=x&gt;" in results["Plan"]._repr_html_()
    assert "The first 20 of 30 rows." in results["Plan"]._repr_html_()
