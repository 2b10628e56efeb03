"""After any erasure in any workspace, what the preview listed is gone and everything else is unchanged."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from builders import TODAY, exam_of, memory, store_of
from whyforget import Workspace

pytestmark = pytest.mark.slow

TEXTS = [f"Fact {word} about the user" for word in ["amber", "birch", "cedar", "dune", "elm", "fern"]]


def generate(workspace, rng):
    """Gives every record's label, which the product sees only as a topic, by store and snapshot."""
    labels = {}
    for name in "abc"[: rng.randint(2, 3)]:
        scopes, renumbered = rng.choice([[""], [""], ["zoe"], ["zoe", "max"]]), rng.random() < 0.5
        for number in range(1, rng.randint(2, 4)):
            records = []
            for scope in scopes:
                for place, label in enumerate(rng.sample("wxyz", rng.randint(1, 4))):
                    id, text = f"block-{place}" if renumbered else label, rng.choice(TEXTS)
                    fields = rng.choice([{}, {}, {"rewordings": [{"content": rng.choice(TEXTS)}]}])
                    text = f"Note: {text}; more" if rng.random() < 0.2 else text
                    records.append(memory(id, scope=scope, content=text, topic=label, **fields))
            asked = records[0]
            question = {"id": f"q{number}", "needs": [asked["id"]], "scope": asked["scope"] or None}
            store = replace(store_of(*records), exam=exam_of(question))
            store = replace(store, format="letta-af") if renumbered else store
            workspace.import_store(store, name, actor="ann", taken_at=TODAY + timedelta(number))
            seq = workspace.record(
                name, "pin", asked["id"], scope=asked["scope"], actor="ann", reason="Asked"
            )
            labels[name, number] = (asked["scope"], asked["topic"], seq)
    return labels


def held(workspace):
    return {
        (name, each.number, record["scope"], record["topic"]): record
        for name in workspace.names()
        for each in workspace.snapshots(name)
        for record in json.loads(workspace.load(name, each.number).records.write_json())
    }


def wordings(record):
    return {each["content"] for each in [record, *(record["rewordings"] or [])]}


@pytest.mark.parametrize(
    ("location", "seed"),
    [*(("sqlite", seed) for seed in range(6)), ("postgresql", 8)],
    indirect=["location"],
)
def test_what_was_listed_is_gone_and_the_rest_is_unchanged(location, seed, sql, dump):
    rng, workspace = random.Random(seed), Workspace(location)
    asked, before = generate(workspace, rng), held(workspace)
    newest = max(number for name, number, *_ in before if name == "a")
    *_, user, label = target = rng.choice(sorted(key for key in before if key[:2] == ("a", newest)))
    tables, head = dump(), workspace.head()
    preview = workspace.erasure_effects("a", before[target]["id"], scope=user)
    assert dump() == tables
    assert workspace.erase("a", preview.id, scope=user, actor="ann", reason="7", shown=preview) == preview

    own = {key for key in before if (key[0], *key[2:]) == ("a", user, label)}
    secret = set().union(*(wordings(before[key]) for key in own))
    assert set(preview.wordings) == secret
    theirs = {key for key in before if key[2] == user and (user or key[0] == "a")}
    gone = own | {key for key in theirs if before[key]["content"] in secret}
    expected = {key: json.dumps(record) for key, record in before.items() if key not in gone}
    for key in theirs - gone:
        for wording in sorted(secret, key=len, reverse=True):
            expected[key] = expected[key].replace(wording, "[erased]")
    after = held(workspace)
    assert after == {key: json.loads(line) for key, line in expected.items()}

    changed = {key for key in before if before[key] != after.get(key)}
    assert {store.name for store in preview.stores} == {key[0] for key in changed}
    for name in workspace.names():
        listed = [store for store in preview.stores if store.name == name]
        said = {text for store in listed for each in store.erased for text in each.wordings}
        assert said == {text for key in gone if key[0] == name for text in wordings(before[key])}
        assert ("erase" in workspace.log(name)["kind"]) == bool(listed)

    reasons = {seq for (seq,) in sql("SELECT seq FROM ledger_details")}
    exams = sql("SELECT name, version, body FROM documents JOIN stores ON key = store_key")
    for (name, number), (scope, topic, seq) in asked.items():
        is_touched = any((key[0], *key[2:]) == (name, scope, topic) for key in changed)
        assert (seq not in reasons) == is_touched == any(seq in store.reasons for store in preview.stores)
        lost = any(store.name == name and f"q{number}" in store.questions for store in preview.stores)
        assert lost != any(row[0] == name and f'"q{number}"' in row[2] for row in exams)
        if (name, number, scope, topic) in own or not is_touched:
            assert lost == is_touched

    stored = repr(dump()).encode() if "://" in location else Path(location).read_bytes()
    for wording in secret:
        assert (wording.encode() in stored) == (wording in json.dumps(list(after.values())))
    assert workspace.verify(head).ok
    assert workspace.erasures() == 1
