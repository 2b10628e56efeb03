"""The dashboard's server, without a socket or a sign-in provider."""

import os
import runpy
import socket
import sys
from unittest.mock import Mock

from streamlit import config, net_util
from streamlit.web import bootstrap
from streamlit.web.server.starlette.starlette_server import UvicornRunner

from whyforget.cli import team
from whyforget_dashboard import server


def stop_short_of_listening(monkeypatch):
    """`whyforget serve` then starts the real Streamlit in this process. Gives the call that would listen."""

    def start(_, program, environment):
        for name in environment.keys() - os.environ.keys():
            monkeypatch.setenv(name, environment[name])
        runpy.run_module(program[-1], run_name="__main__")

    monkeypatch.setattr(os, "execve", Mock(side_effect=start))
    monkeypatch.setattr(socket, "create_server", Mock())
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


def drop_streamlit_setting(monkeypatch, name):
    known = {key: option for key, option in config._config_options_template.items() if key != name}
    monkeypatch.setattr(config, "_config_options_template", known)


def role_after_sign_in(team_file, **claims):
    """The role of someone for whom the provider vouched with these claims."""
    return team.role_in(team_file, claims)
