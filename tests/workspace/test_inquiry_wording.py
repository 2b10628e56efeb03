import pytest

from builders import TODAY
from whyforget import Policy
from whyforget.history.complaint import read_complaint


@pytest.mark.parametrize("since", ["since 3 May", "since 2026-05-03"])
def test_since_a_day_runs_to_the_latest_date(since):
    question = read_complaint("", f"allergy {since}", (TODAY.replace(month=1), TODAY))
    assert (question.words, str(question.period)) == ("allergy", "3 May 2026 to 30 Jun 2026")


def test_a_pin_past_the_cap_is_not_said_to_be_within_it(ws, cli):
    for id in "ab":
        ws.record("s", "pin", id, actor="ann", at=TODAY)
    ws.apply("s", Policy(cap=1), actor="ann")
    assert "ranked 1, within a cap of 1 memory." in " ".join(cli("why", "s", "a").out.split())
    assert "ranked 2, past a cap of 1 memory, but was pinned" in " ".join(cli("why", "s", "b").out.split())
