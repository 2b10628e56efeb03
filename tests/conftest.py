import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from whyforget.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_data(tmp_path_factory):
    """For servers, which outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHYFORGET_WORKSPACE", str(tmp_path_factory.mktemp("data") / "workspace.db"))
        patch.setenv("WHYFORGET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _private_workspace(tmp_path_factory, monkeypatch):
    # Streamlit puts its page in this place, and a process spawned later would try to run that.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setenv("WHYFORGET_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("WHYFORGET_WORKSPACE", str(tmp_path_factory.mktemp("data") / "workspace.db"))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process: `cli("plan", "priya", "--json").json`."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared():
    """Public data, which is kept outside the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public data in ../shared is not here")
    return folder


@pytest.fixture(scope="session")
def locomo(shared):
    return shared / "data" / "locomo5.json"
