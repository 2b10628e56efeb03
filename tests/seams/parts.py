"""The insides that tests of large stores need: small limits, real workers, and a guard on reading whole."""

from contextlib import contextmanager, nullcontext

import pytest

from whyforget.cli import options
from whyforget.cluster import partitions, plans, reader, workers
from whyforget.read import files as limits
from whyforget.sources import files
from whyforget.sources.live import postgres, sql_pieces, sqlite  # noqa: F401 (they are among the kinds of `Live`)
from whyforget.sources.live.live import Live


def small_pieces(monkeypatch, size):
    """So that a few dozen memories fill several pieces, partitions, batches of keys and parts of a plan."""
    for module in (files, partitions, reader):
        monkeypatch.setattr(module, "PIECE_BYTES", size)
    monkeypatch.setattr(sql_pieces, "_KEY_BATCH", 11)
    monkeypatch.setattr(plans, "PART_ROWS", 10)


def limit_files(monkeypatch, size):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", size)


@contextmanager
def never_whole():
    kinds = [files.Files, Live]
    with pytest.MonkeyPatch.context() as patch:
        for kind in kinds:
            kinds += kind.__subclasses__()
            if "read" in vars(kind):
                patch.setattr(kind, "read", lambda *_: pytest.fail("the store was read whole"))
        yield


def running_workers(number, limit_bytes=None):
    """Those that `--cluster local` starts, to serve many commands. It gives their address."""
    return workers.local_cluster(number, limit_bytes)


def hurry(monkeypatch):
    """Wait a second for a scheduler, and not at all for a worker."""
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(workers, "WAIT_SECONDS", 0)


def on_progress(monkeypatch, listener):
    monkeypatch.setattr(options, "stage_progress", lambda: nullcontext(listener))


def as_if_workers_joined_later(monkeypatch):
    """They pass the check that is made on connecting."""
    ours = workers.release()
    monkeypatch.setattr(workers, "release_probe", lambda: lambda: ours)
