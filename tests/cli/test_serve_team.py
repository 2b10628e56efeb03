import os
import socket
import time
from unittest.mock import Mock

import pytest

from teams import CLIENT_SECRET, COOKIE_SECRET, team_file
from whyforget import InputError
from whyforget.cli import serve
from whyforget.serving.launch import VARIABLE, Launch
from whyforget.serving.team import load_team, role_in
from whyforget_dashboard.server import flags_for


@pytest.fixture(autouse=True)
def started(monkeypatch):
    """Nothing here binds a port or starts a server."""
    monkeypatch.setattr(socket, "create_server", Mock())
    monkeypatch.setattr(os, "execve", Mock())
    return os.execve


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example.com"])
def test_beyond_loopback_needs_a_team(cli, started, host):
    run = cli("serve", "--host", host)
    assert run.code == 2
    assert "--team FILE" in run.err
    assert not started.called
    assert not socket.create_server.called
    with pytest.raises(InputError, match="--team FILE"):
        flags_for(Launch(host=host), None)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "::1"])
def test_loopback_needs_none(cli, started, host, tmp_path):
    assert cli("serve", "--host", host, "--workspace", tmp_path / "w.db").code == 0
    launch = Launch.model_validate_json(started.call_args.args[2][VARIABLE])
    assert (launch.host, launch.team, launch.workspace) == (host, None, str(tmp_path / "w.db"))


def test_a_team_is_served_at_its_redirect_address_and_secrets_stay_in_the_file(cli, started, tmp_path):
    path = team_file(tmp_path)
    run = cli("serve", "--host", "0.0.0.0", "--team", path)
    _, command, environment = started.call_args.args
    team = load_team(path)
    flags = flags_for(Launch.model_validate_json(environment[VARIABLE]), team)
    assert flags["server.address"] == "0.0.0.0"
    assert flags["server.allowedHosts"] == ["whyforget.example.com"]
    assert flags["server.corsAllowedOrigins"] == ["https://whyforget.example.com"]
    seen = repr((run, command, environment[VARIABLE], team, flags))
    assert CLIENT_SECRET not in seen
    assert COOKIE_SECRET not in seen


def test_the_missing_extra_is_named(cli, started, tmp_path, monkeypatch):
    monkeypatch.setattr(serve, "find_spec", lambda name: None)
    run = cli("serve", "--team", team_file(tmp_path))
    assert (run.code, started.called) == (2, False)
    assert "team extra" in run.err


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"people": {}}, "nobody is listed"),
        ({"people": {"view": ["*@example.com"]}}, "not an email address"),
        ({"people": {"view": "vik@example.com"}}, "not a list"),
        ({"people": {"veiw": []}}, "Perhaps you meant 'view'"),
        ({"trust_emails": "false"}, "not true or false"),
        ({"client_id": None}, "client_id is missing"),
        ({"client_secret": ["hush"]}, "not text"),
        ({"client_secret_env": "hush"}, "given twice"),
        ({"client_secret": None, "client_secret_env": "hush"}, "is not set"),
        ({"cookie_secret": "hush"}, "shorter than 32"),
        ({"redirect_uri": "http://example.com/oauth2callback"}, "not a secure web address"),
        ({"redirect_uri": "https://example.com/"}, "followed by /oauth2callback"),
        ({"server_metadata_url": "https://[hush"}, "not a secure web address"),
    ],
)
def test_a_faulty_team_file_is_refused_without_its_secrets(cli, started, tmp_path, settings, problem):
    run = cli("serve", "--team", team_file(tmp_path, **settings))
    assert (run.code, started.called) == (2, False)
    assert problem in " ".join(run.err.split())
    assert "hush" not in run.out + run.err


def test_a_secret_may_come_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", "hush")
    team = load_team(team_file(tmp_path, client_secret=None, client_secret_env="OIDC_SECRET"))
    assert team.sign_in["client_secret"] == "hush"


@pytest.mark.parametrize(
    ("claims", "role"),
    [
        ({"email": "vik@example.com"}, "view"),
        ({"email": "CHO@Example.com", "email_verified": True}, "change"),
        ({"email": "cho@example.com", "email_verified": "true"}, "change"),
        ({"email": "cho@example.com", "email_verified": False}, None),
        ({"email": "cho@example.com", "email_verified": "false"}, None),
        ({"email": "vi\N{KELVIN SIGN}@example.com"}, None),
        ({"email": "sam@example.com"}, None),
        ({"sub": "cho@example.com"}, None),
    ],
)
def test_roles(tmp_path, claims, role):
    claims = claims | {"iat": time.time()}
    assert role_in(team_file(tmp_path, trust_emails=True), claims) == role
    assert role_in(team_file(tmp_path), claims) == (role if "email_verified" in claims else None)


def test_a_sign_in_lasts_12_hours(tmp_path):
    path, claims = team_file(tmp_path), {"email": "vik@example.com", "email_verified": True}
    assert role_in(path, claims | {"iat": time.time() - 11.9 * 3600}) == "view"
    assert role_in(path, claims | {"iat": time.time() - 12.1 * 3600}) is None
    assert role_in(path, claims) is None
