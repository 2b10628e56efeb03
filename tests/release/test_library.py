"""docs/library.md and the package agree."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import whyforget

PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")


def quoted(text):
    return re.findall(r"`(\w+)", text)


def test_every_public_name_is_documented():
    assert set(whyforget.__all__) <= set(re.findall(r"^(?:\| )?`(\w+)", PAGE, re.M))


def test_the_promised_attributes_and_columns_exist():
    store = whyforget.load_store("priya")
    ranking = whyforget.rank(store)
    plan, grading = whyforget.cut(ranking), whyforget.grade(ranking, store.exam)
    made = [store, ranking, plan, grading, whyforget.explain(plan, "m03"), whyforget.drift(ranking)]
    made += [whyforget.sweep(grading), whyforget.check(grading), whyforget.InputError("a", "b", "c")]
    for result in made:
        row = re.search(rf"^\| `{type(result).__name__}` \|(.*)\|(.*)\|$", PAGE, re.M)
        assert [name for name in quoted(row[1]) if not hasattr(result, name)] == []
        if quoted(row[2]):
            frame, *columns = quoted(row[2])
            assert set(columns) <= set(getattr(result, frame).columns)
    hits = whyforget.Searcher(ranking).recall(plan, "meat")
    assert {"id", "content", "relevance", "score", "status"} <= set(hits.columns)
    assert {"id", "content", "status"} <= set(whyforget.fetch(plan, "m03").columns)


@pytest.mark.slow
def test_heavy_libraries_load_only_when_needed():
    program = """
import contextlib, sys, whyforget
heavy = {"sqlmodel", "sqlalchemy", "scipy", "plotly", "streamlit", "distributed"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
from whyforget.cli import main
with contextlib.suppress(SystemExit):
    main(["plan", "priya"])
assert not heavy & set(sys.modules), heavy & set(sys.modules)
from whyforget import Workspace
assert "sqlmodel" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Workspaces"):
        _ = whyforget.Workspaces
