"""Another system's time means the same in every spelling."""

import json
from datetime import UTC, datetime

import pytest

from builders import store_in
from whyforget import InputError


def on(month, day, hour=0):
    return datetime(2026, month, day, hour, tzinfo=UTC)


def records(value, **options):
    text = value if isinstance(value, str) else json.dumps(value)
    return store_in(text, "export", **options).records


def mem0(**fields):
    return {"id": "a", "memory": "Ana is vegan", "hash": "h", **fields}


@pytest.mark.parametrize("key", ["expiration_date", "expirationDate"])
@pytest.mark.parametrize(
    "written",
    ["2026-02-28", " 2026-02-28", "2026/2/28", "28.02.2026", "2/28/26", "Feb 28, 2026", 20260228, 46081],
)
def test_a_mem0_memory_lasts_through_its_expiration_date(key, written):
    assert records([mem0(**{key: written})])["expires_at"][0] == on(3, 1)


@pytest.mark.parametrize(
    "written", ["2026-02-28T00:00:00Z", "28/02/2026 00:00", "28 Feb 2026 12 AM", "20260228T0000", 1772236800]
)
def test_a_mem0_expiry_with_a_time_is_not_moved(written):
    assert records([mem0(expiration_date=written)])["expires_at"][0] == on(2, 28)


def test_an_ambiguous_expiry_is_settled_by_the_file_or_the_option_or_refused():
    memory = mem0(expiration_date="03/04/2026")
    assert records([memory | {"created_at": "25/01/2026"}])["expires_at"][0] == on(4, 4)
    assert records([memory], date_order="mdy")["expires_at"][0] == on(3, 5)
    with pytest.raises(InputError, match="record 1"):
        records([memory])


def test_an_update_at_creation_confirms_nothing():
    assert records([mem0(created_at="1 Feb 2026", updated_at="1 Feb 2026")])["confirmed_at"][0] is None
    table = 'prefix,key,value,created_at,updated_at\nm,k,"""x""",25/01/2026 09:00,25/01/2026 09:00\n'
    assert records(table).select("created_at", "confirmed_at").row(0) == (on(1, 25, 9), None)


def test_the_newer_of_two_versions_wins():
    versions = [mem0(updated_at="1 Mar 2026"), mem0(memory="Ana eats fish", updated_at="1 Feb 2026")]
    assert records(versions).select("content", "rewordings").rows() == [
        ("Ana is vegan", [{"content": "Ana eats fish", "replaced_at": on(3, 1)}])
    ]


def test_an_edge_lives_until_its_own_end_and_without_one_until_it_is_expired():
    edge = {"uuid_": "e", "fact": "Ana is vegan", "invalid_at": "1 Mar 2026", "expired_at": "1 Feb 2026"}
    assert records([edge])["invalid_at"][0] == on(3, 1)
    assert records([edge | {"invalid_at": None}])["invalid_at"][0] == on(2, 1)


def test_front_matter_dates_a_file():
    assert records("---\nname: diet\nmodified: 1 Feb 2026\n---\nAna is vegan\n")["created_at"][0] == on(2, 1)
