"""Workers that die, differ or are missing. Each test has processes of its own."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dask.config
import pytest
from distributed import Client, LocalCluster

import whyforget
from fleets import draw_records, outcome, write_lines
from seams.parts import as_if_workers_joined_later, hurry, on_progress, running_workers, small_pieces


@pytest.fixture
def scheduler():
    """With no worker."""
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=0, **settings) as cluster:
        yield cluster.scheduler_address


@contextmanager
def worker_of_another_version(scheduler, folder, change="# changed"):
    copy = shutil.copytree(Path(whyforget.__file__).parent, folder / "whyforget")
    with (copy / "__init__.py").open("a") as code:
        code.write(f"{change}\n")
    command = [sys.executable, "-m", "dask", "worker", scheduler, "--host", "127.0.0.1", "--no-nanny"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--local-directory", str(folder)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    with subprocess.Popen(command, env=environment, cwd=folder, stderr=subprocess.DEVNULL) as worker:
        try:
            yield
        finally:
            worker.kill()


def test_workers_killed_while_reading_and_ranking_change_no_answer(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_pieces(monkeypatch, 4_000)
    path = write_lines(tmp_path / "fleet.jsonl", draw_records(random.Random(1), 80))
    stages, killed = {"Reading", "Ranking"}, set()
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "5s"})  # with a dead worker
    with impatient, running_workers(2) as address, Client(address, set_as_default=False) as watcher:

        def kill_the_busiest(done, doing):
            if doing in stages and done:
                stages.remove(doing)
                watcher.wait_for_workers(2)
                held = watcher.has_what()
                pid = watcher.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))]
                os.kill(pid, signal.SIGKILL)
                killed.add(pid)

        on_progress(monkeypatch, kill_the_busiest)
        _, written = outcome(cli, "export --cap 5 -o out.json", path, "--cluster", address)
    assert len(killed) == 2
    assert written == outcome(cli, "export --cap 5 -o out.json", path)[1] != []


def test_a_worker_of_another_version_is_named_and_does_no_work(scheduler, tmp_path, cli, monkeypatch):
    path = write_lines(tmp_path / "fleet.jsonl", [{"content": "Ana is vegan"}])
    with worker_of_another_version(scheduler, tmp_path):
        run = cli("inspect", path, "--cluster", scheduler)
        as_if_workers_joined_later(monkeypatch)
        later = cli("inspect", path, "--cluster", scheduler)
    assert run.code == later.code == 2
    assert "--cluster: the worker tcp://127.0.0.1" in run.err
    assert "Install the same version" in run.err
    assert "a worker has whyforget" in later.err


def test_a_worker_without_whyforget_is_named(scheduler, tmp_path, cli):
    with worker_of_another_version(scheduler, tmp_path, "raise ImportError"):
        run = cli("inspect", "priya", "--cluster", scheduler)
    assert run.code == 2
    assert "has no whyforget that can serve a cluster" in run.err


def test_a_scheduler_with_no_worker_is_not_waited_for_forever(scheduler, cli, monkeypatch):
    hurry(monkeypatch)
    run = cli("inspect", "priya", "--cluster", scheduler)
    assert run.code == 2
    assert "has had no worker" in run.err


def test_workers_that_are_out_of_memory_are_not_waited_for_forever(cli, monkeypatch):
    hurry(monkeypatch)
    pause_at_once = dask.config.set({"distributed.worker.memory.pause": 0.001})
    with pause_at_once, running_workers(1, 10**9) as address, Client(address, set_as_default=False) as client:
        while any(each["status"] != "paused" for each in client.scheduler_info()["workers"].values()):
            time.sleep(0.1)
        run = cli("inspect", "priya", "--cluster", address)
    assert run.code == 2
    assert "every worker has paused for lack of memory" in run.err


def test_an_unreachable_scheduler_is_a_clear_error(cli, monkeypatch):
    hurry(monkeypatch)
    with socket.socket() as ours:  # bound, so that nothing else listens there
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        run = cli("inspect", "priya", "--cluster", address)
    assert run.code == 2
    assert run.err.startswith(f"Error: --cluster: no Dask scheduler answers at {address}.")


@pytest.mark.parametrize("address", ["", "locale", "tcp://", "tcp://127.0.0.1", "http://127.0.0.1:1", "4"])
def test_what_is_no_address_is_refused(cli, address):
    run = cli("inspect", "priya", "--cluster", address)
    assert run.code == 2
    assert "is not a cluster. Use local" in run.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_command_that_is_stopped_leaves_no_traceback_and_nothing_on_disk(tmp_path, stop):
    path = write_lines(tmp_path / "fleet.jsonl", [{"content": f"Fact {n}"} for n in range(100_000)])
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "whyforget", "inspect", path, "--cluster", "local"]
    settings = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | {"TMPDIR": str(scratch)}}
    with subprocess.Popen(command, process_group=0, **settings) as run:
        assert "Measuring" in run.stderr.readline()
        (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)  # as a terminal and `kill` do
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 128 + stop
    assert list(scratch.iterdir()) == []
