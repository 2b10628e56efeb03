"""The real start-up on the real Streamlit, up to the moment when it would listen."""

import os
import re
import socket
import sys
import time
import tomllib
from pathlib import Path

import pytest
from streamlit import config, net_util

from seams.serving import drop_streamlit_setting, role_after_sign_in, stop_short_of_listening
from teams import CLIENT_SECRET, COOKIE_SECRET, team_file


@pytest.fixture(autouse=True)
def listen(monkeypatch):
    return stop_short_of_listening(monkeypatch)


def test_it_starts_with_the_privacy_settings_in_force(cli, listen, monkeypatch):
    monkeypatch.setenv("STREAMLIT_BROWSER_GATHER_USAGE_STATS", "true")
    monkeypatch.setenv("STREAMLIT_CLIENT_DISABLE_DATA_EXPORT", "false")
    monkeypatch.setenv("STREAMLIT_SERVER_MAX_UPLOAD_SIZE", "5")
    real = net_util.get_external_ip
    assert (cli("serve").code, listen.called) == (0, True)
    assert config.get_option("browser.gatherUsageStats") is False
    assert config.get_option("client.disableDataExport") is True
    assert config.get_option("server.maxUploadSize") == 5  # a limit, not a guard
    assert config.get_option("runner.magicEnabled") is False
    assert net_util.get_external_ip is not real


def test_a_streamlit_without_a_needed_name_is_refused_with_the_range_to_install(cli, listen, monkeypatch):
    monkeypatch.delattr(net_util, "get_external_ip")
    run = cli("serve")
    assert (run.code, listen.called, "get_external_ip" in run.err) == (2, False, True)
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert re.search("pip install '(.*)'", run.err)[1] in project["dependencies"]


@pytest.mark.parametrize("name", ["server.allowedHosts", "client.disableDataExport"])
def test_a_setting_that_streamlit_no_longer_knows_stops_it(cli, listen, monkeypatch, name):
    drop_streamlit_setting(monkeypatch, name)
    run = cli("serve")
    assert (run.code, listen.called, name in run.err) == (2, False, True)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example.com"])
def test_beyond_loopback_needs_a_team(cli, listen, host):
    run = cli("serve", "--host", host)
    assert (run.code, "--team FILE" in run.err) == (2, True)
    assert not listen.called
    assert not socket.create_server.called


def test_the_server_itself_refuses_to_face_other_machines_without_a_team(cli, listen):
    start = os.execve.side_effect

    def with_another_host(path, program, environment):
        start(
            path, program, {key: value.replace("127.0.0.1", "0.0.0.0") for key, value in environment.items()}
        )

    os.execve.side_effect = with_another_host
    run = cli("serve")
    assert (run.code, listen.called, "--team FILE" in run.err) == (2, False, True)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "::1"])
def test_loopback_needs_none(cli, host):
    assert cli("serve", "--host", host).code == 0
    assert config.get_option("server.address") == host


def test_a_team_is_served_at_its_redirect_address_and_secrets_stay_in_the_file(cli, tmp_path):
    run = cli("serve", "--host", "0.0.0.0", "--team", team_file(tmp_path))
    assert config.get_option("server.address") == "0.0.0.0"
    assert config.get_option("server.allowedHosts") == ["whyforget.example.com"]
    assert config.get_option("server.corsAllowedOrigins") == ["https://whyforget.example.com"]
    seen = repr((run, os.execve.call_args))
    assert CLIENT_SECRET not in seen
    assert COOKIE_SECRET not in seen


def test_a_secret_may_come_from_the_environment(cli, listen, tmp_path, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", "hush")
    run = cli("serve", "--team", team_file(tmp_path, client_secret=None, client_secret_env="OIDC_SECRET"))
    assert (run.code, listen.called) == (0, True)


def test_the_missing_extra_is_named(cli, listen, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "authlib", None)
    run = cli("serve", "--team", team_file(tmp_path))
    assert (run.code, listen.called, "team extra" in run.err) == (2, False, True)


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
def test_a_faulty_team_file_is_refused_without_its_secrets(cli, listen, tmp_path, settings, problem):
    run = cli("serve", "--team", team_file(tmp_path, **settings))
    assert (run.code, listen.called) == (2, False)
    assert problem in " ".join(run.err.split())
    assert "hush" not in run.out + run.err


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
    assert role_after_sign_in(team_file(tmp_path, trust_emails=True), **claims) == role
    assert role_after_sign_in(team_file(tmp_path), **claims) == (role if "email_verified" in claims else None)


def test_a_sign_in_lasts_12_hours(tmp_path):
    path, claims = team_file(tmp_path), {"email": "vik@example.com", "email_verified": True}
    assert role_after_sign_in(path, **claims, iat=time.time() - 11.9 * 3600) == "view"
    assert role_after_sign_in(path, **claims, iat=time.time() - 12.1 * 3600) is None
    assert role_after_sign_in(path, **claims) is None
