"""What holds for every live store that can be marked."""

import os

import pytest

from live_stores import SYSTEMS, live_store
from whyforget import ReadOptions
from whyforget.sources.opening import source_of

pytestmark = pytest.mark.slow


@pytest.fixture(params=SYSTEMS)
def made(request, tmp_path):
    with live_store(request.param, tmp_path) as store:
        yield store


def written(source, handles, hidden):
    return sum(map(len, source.mark(handles, hidden)))


def test_every_mark_comes_off_though_no_record_can_be_read(made):
    for id in made.ids:
        made.edit(id, keep="perhaps")
    before, source = made.dump(), source_of(made.name)
    assert not source.marked()
    assert written(source, source.read().marks.handles[1:], True) == 3

    blind = source_of(made.name, options=ReadOptions(map={"pinned": "keep"}))
    assert written(blind, blind.marked(), False) == 3
    assert made.dump() == before


def test_its_address_and_options_reach_it_from_another_folder(made, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", password := made.name.rpartition("@")[0].rpartition(":")[2] or "unused")
    monkeypatch.chdir(tmp_path)
    named = source_of(made.name if "://" in made.name else os.path.relpath(made.name))
    with made.agent() as agent:
        saved = [(each.address, each.options, each.place) for each in (named, source_of(agent))]
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for address, options, place in saved:
        again = source_of(address, options=options)
        assert (again.place, set(again.read().records["id"])) == (place, set(made.ids))
        assert password not in address
