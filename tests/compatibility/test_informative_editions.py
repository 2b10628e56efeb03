"""The first release recorded these two passes, under edition 1 of informative. Never regenerate it."""

import shutil
from pathlib import Path

import pytest

from seams.policy import run_a_later_edition
from whyforget import Policy, Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(shutil.copy(Path(__file__).parent / "informative-1" / "workspace.db", tmp_path))


def passes(workspace):
    return workspace.log("demo").filter(kind="apply")["seq"].to_list()


def test_passes_of_both_editions_replay_side_by_side(workspace):
    again = workspace.apply("demo", Policy(name="informative", cap=3), actor="example-owner")
    assert again.changes
    assert [workspace.replay(seq).same for seq in passes(workspace)] == [True, True, True]


def test_a_pass_of_a_newer_edition_says_so(workspace, monkeypatch):
    with monkeypatch.context() as later:
        run_a_later_edition(later, "informative")
        seq = workspace.apply("demo", workspace.saved_policy("demo"), actor="example-owner").seq
    replay = workspace.replay(seq)
    assert not replay.same
    assert "newer edition" in replay.message
