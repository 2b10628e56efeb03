"""The search log, when it is shared and when its disk fails."""

import fcntl
import json
import multiprocessing
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.memory import InMemoryStore

from watching import ANA, keys, lines, logged
from whyforget_watch import watch


def search_often(log):
    store = InMemoryStore()
    store.put(ANA, "m00", {})
    watched = watch(store, log)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: watched.search(ANA, query="é\n" * 5000), range(40)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_and_threads_share_a_log(log):
    agents = [multiprocessing.get_context("fork").Process(target=search_often, args=(log,)) for _ in range(3)]
    for agent in agents:
        agent.start()
    for agent in agents:
        agent.join()
    assert [line["question"] for line in lines(log)] == ["é\n" * 5000] * 120


def test_a_log_that_cannot_be_written_warns_once(tmp_path, caplog):
    watched = watch(InMemoryStore(), tmp_path / "missing" / "log.jsonl")
    watched.put(ANA, "m00", {})
    assert [keys(watched.search(ANA, query="what?")) for _ in range(2)] == [["m00"], ["m00"]]
    assert len(caplog.records) == 1


def test_a_short_write_does_not_spoil_the_next_line(log, caplog):
    watched = watch(InMemoryStore(), log)
    watched.put(ANA, "m00", {})
    watched.search(ANA, query="first")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with log.open("ab") as file:  # long enough that no other file of this process is over the limit
        file.write(b" " * 20_000_000 + b"\n")
    resource.setrlimit(resource.RLIMIT_FSIZE, (log.stat().st_size + 30, limits[1]))
    try:
        assert keys(watched.search(ANA, query="torn")) == ["m00"]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    watch(watched, log).search(ANA, query="next")
    *_, torn, last = log.read_text().splitlines()
    assert (len(torn), json.loads(last)["question"], len(caplog.records)) == (30, "next", 1)


def test_a_lock_on_the_log_does_not_stop_a_search(log):
    watched = watch(InMemoryStore(), log)
    with log.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        watched.search(ANA, query="what?")
    assert logged(log) == [("memories.ana", [], [])]


def test_a_new_log_is_private_and_one_that_exists_keeps_its_mode(tmp_path):
    log = tmp_path / "private.jsonl"
    watched = watch(InMemoryStore(), log)
    assert log.stat().st_mode & 0o777 == 0o600
    log.unlink()  # as rotation does
    watched.search(ANA, query="tea")
    assert log.stat().st_mode & 0o777 == 0o600
    log.chmod(0o640)
    watched.search(ANA, query="tea")
    assert log.stat().st_mode & 0o777 == 0o640
