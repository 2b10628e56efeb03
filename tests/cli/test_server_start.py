"""The real start-up on the real Streamlit, up to the moment when it would listen."""

import sys
import tomllib
from pathlib import Path
from unittest.mock import Mock

import pytest
from streamlit import config, net_util
from streamlit.web import bootstrap
from streamlit.web.server.starlette.starlette_server import UvicornRunner

from whyforget_dashboard import server


@pytest.fixture(autouse=True)
def listen(monkeypatch):
    monkeypatch.setattr(UvicornRunner, "run", Mock())
    monkeypatch.setattr(bootstrap, "_prepare_asgi_app_run_context", Mock())  # it watches files for good
    monkeypatch.setattr(sys, "argv", [str(server.SCRIPT.with_name("__main__.py"))])
    monkeypatch.setattr("streamlit.runtime.exists", lambda: False)
    monkeypatch.setattr(server, "_announce", Mock())
    # Put back afterwards what starting replaces.
    for module, names in (
        (config, ("_config_options", "_main_script_path")),
        (net_util, ("get_external_ip", "get_internal_ip")),
    ):
        for name in names:
            monkeypatch.setattr(module, name, getattr(module, name))
    return UvicornRunner.run


@pytest.fixture
def refusal(listen, capsys):
    def start():
        with pytest.raises(SystemExit, match="2"):
            server.run()
        assert not listen.called
        return capsys.readouterr().err

    return start


def test_it_starts_with_the_privacy_settings_in_force(listen, monkeypatch):
    monkeypatch.setenv("STREAMLIT_BROWSER_GATHER_USAGE_STATS", "true")
    real = net_util.get_external_ip
    server.run()
    assert listen.called
    assert config.get_option("browser.gatherUsageStats") is False
    assert config.get_option("client.disableDataExport") is True
    assert net_util.get_external_ip is not real


def test_a_private_name_that_has_gone_stops_it(refusal, monkeypatch):
    monkeypatch.delattr(net_util, "get_external_ip")
    said = refusal()
    assert "get_external_ip" in said
    assert "pip install 'streamlit>=1.69,<1.70'" in said


@pytest.mark.parametrize("name", ["server.allowedHosts", "client.disableDataExport"])
def test_a_setting_that_streamlit_no_longer_knows_stops_it(refusal, monkeypatch, name):
    known = {key: option for key, option in config._config_options_template.items() if key != name}
    monkeypatch.setattr(config, "_config_options_template", known)
    assert name in refusal()


def test_a_variable_may_change_a_limit_but_not_a_guard(monkeypatch):
    monkeypatch.setenv("STREAMLIT_SERVER_MAX_UPLOAD_SIZE", "5")
    monkeypatch.setenv("STREAMLIT_CLIENT_DISABLE_DATA_EXPORT", "false")
    server.run()
    assert config.get_option("server.maxUploadSize") == 5
    assert config.get_option("client.disableDataExport") is True
    assert config.get_option("runner.magicEnabled") is False


def test_the_mend_names_the_range_that_the_package_asks_for():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert server.TESTED in project["dependencies"]
