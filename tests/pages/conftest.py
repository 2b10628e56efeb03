import os

import pytest

import reading


@pytest.fixture(scope="session")
def _imported_within_a_run():
    reading.unimport_the_dashboard()


@pytest.fixture
def serve(cli, monkeypatch, _imported_within_a_run):
    """`serve(path, "--exam", exam)` is `whyforget serve`, in this process. Called again, it is a restart."""

    def become_the_server(program, command, environment):
        for name, value in environment.items() - os.environ.items():
            monkeypatch.setenv(name, value)
        reading.restart()

    def start(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(os, "execve", become_the_server)
            run = cli("serve", *arguments, "--no-browser")
        assert run.code == 0, run.err

    return start


@pytest.fixture
def visit(_imported_within_a_run):
    """`visit("/choose?cap=7")` opens a new tab, on the samples unless `serve` was called first."""
    reading.restart(keep_stores=True)
    return lambda address="/", user=None: reading.Page(address, user)
