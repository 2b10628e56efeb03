"""What each person is shown, once the provider has said who they are."""

import time

import pytest

from teams import team_file
from whyforget import Workspace


def user(email, verified=True):
    said = {} if verified is None else {"email_verified": verified}
    return {"is_logged_in": True, "email": email, "iat": int(time.time()), **said}


@pytest.fixture
def team(serve, tmp_path):
    serve("--team", path := team_file(tmp_path))
    return path


@pytest.mark.parametrize(
    ("email", "verified", "why"),
    [
        ("sam@example.com", True, "not on the team"),
        ("cho@example.com", False, "not verified"),
        ("cho@example.com", None, "did not say"),
    ],
)
def test_someone_refused_is_told_why_and_sent_nothing(team, visit, email, verified, why):
    page = visit("/store", user(email, verified))
    assert why in page.text
    assert b"priya" not in page.sent.lower()


def test_a_broken_list_shuts_an_open_tab(team, visit):
    page = visit("/", user("vik@example.com"))
    assert b"Priya" in page.sent
    team.write_text(team.read_text().replace("[people]", "[people"))
    assert b"Priya" not in page.run().sent


def test_a_viewer_cannot_write_and_a_changer_is_the_actor(team, visit, cli):
    cli("import", "priya", "--name", "bot")
    imported, ledger = Workspace().log_size("bot"), "/audit?store=bot&section=Ledger&cap=9"
    page = visit(ledger, user("vik@example.com"))
    assert "Signed in as vik@example.com." in page.part("account")
    assert page.control("ledger-action").options == ["Replay", "Verify"]
    page.go_to("choose").section("Defend")
    assert [bool(page.part(key)) for key in ("download", "sign-off")] == [True, False]

    visit(ledger, user("Cho@Example.com")).choose("Action", "Apply").submit("Apply and record")
    assert set(Workspace().log("bot")["actor"][imported:]) == {"cho@example.com"}
