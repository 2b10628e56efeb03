import gc
import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.__main__ import main as run_benchmark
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

# Many tests start Python afresh, which would otherwise compile the whole package each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# The libraries under test hold half a million objects, which every full collection would walk.
gc.set_threshold(50_000)

TESTS = Path(__file__).parent
POSTGRES_CASE = re.compile("postgres|pgvector")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark tests by their folder, and by whether their name, case or fixtures name PostgreSQL."""
    for item in items:
        file = item.path.relative_to(TESTS)
        if file.parts[0] in ("browser", "cluster"):
            item.add_marker(file.parts[0])
        if file.parts[0] == "pages":
            item.add_marker("slow")
        if POSTGRES_CASE.search(" ".join([file.name, item.name, *item.fixturenames])):
            item.add_marker("postgres")


def pytest_collection_finish():
    gc.freeze()  # what has been imported stays to the end


@pytest.fixture(autouse=True, scope="session")
def _away_from_the_users_data(tmp_path_factory):
    """For servers, which outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHYFORGET_WORKSPACE", str(tmp_path_factory.mktemp("data") / "workspace.db"))
        patch.setenv("WHYFORGET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def _private_folders(tmp_path_factory):
    return tmp_path_factory.mktemp("private")


@pytest.fixture(autouse=True)
def _private_workspace(_private_folders, monkeypatch):
    # Streamlit puts its page in this place, and a process spawned later would try to run that.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    # Not `mktemp`, which lists all its earlier folders to number the next.
    for name, file in (("WHYFORGET_CACHE", ""), ("WHYFORGET_WORKSPACE", "workspace.db")):
        monkeypatch.setenv(name, str(Path(tempfile.mkdtemp(dir=_private_folders), file)))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _runner(main, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process: `cli("plan", "priya", "--json").json`."""
    return _runner(main, capsys, monkeypatch)


@pytest.fixture
def measure(capsys, monkeypatch):
    """Run a benchmark in this process: `measure("judge", "--json").json`."""
    return _runner(run_benchmark, capsys, monkeypatch)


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
