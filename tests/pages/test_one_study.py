"""Page, command and library give the same cap and the same why."""

import json

import pytest

from builders import days_ago
from mem0_files import dump, remembered
from whyforget import Study


@pytest.fixture(params=["mem0", "locomo"])
def given(request, tmp_path):
    """A store, and its exam if that is a file of its own."""
    if request.param == "locomo":
        return request.getfixturevalue("locomo"), None
    store, exam = tmp_path / "mem0.json", tmp_path / "exam.json"
    facts = [
        remembered(f"{user}-{age}", f"{user} did thing {age}", days_ago(age), user_id=user)
        for user in ("ana", "bo")
        for age in range(30)
    ]
    store.write_bytes(dump(facts))
    exam.write_text(json.dumps({"question": [{"id": "old", "scope": "bo", "needs": "bo-19"}]}))
    return store, exam


def test_page_command_and_library_agree(given, cli, serve, visit):
    store, exam = given
    arguments = [store, *(["--exam", exam] if exam else [])]
    study = Study.open(store, exam=exam, changes={"tiers.long_term": 0})
    chosen = study.choose_cap()
    assert cli("sweep", *arguments, "--cap-only", "--json").json["cap"] == chosen.cap
    assert not exam or chosen.cap == 23  # the 20th newest, and 15% more

    below = study.replace(cap=chosen.cap // 2)
    scope, id = below.memories().filter(status="evicted").select("scope", "id").row(0)
    why = below.replace(scope=scope).why(id)
    said = cli("why", store, id, "--scope", scope, "--cap", below.cap, "--cap-only", "--json").json
    assert (said["status"], said["sentence"]) == ("evicted", why.sentence)

    serve(*arguments, "--cap-only")
    assert chosen.sentence in " ".join(visit("/choose").text.split())
    assert why.sentence in " ".join(visit(f"/?cap={below.cap}&scope={scope}&memory={id}").part("why").split())
