"""Every command's module and summary. A command's docstring adds to its summary.

A module is imported only when one of its commands is used, so that `--help` answers at once.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

import typer

JOBS = {
    "Choose a cap, and enforce it": {
        "sweep": ("exams", "Find the cap to set, and what breaks below it."),
        "backtest": ("backtest", "Replay a search log to see what a cap would have missed."),
        "sync": ("sync", "Hide what the policy forgets, and restore what it keeps."),
        "status": ("sync", "Say whether the cap in effect is holding."),
    },
    "Answer a complaint": {
        "ask": ("history", 'Answer "why did you forget that?" from a user\'s own words.'),
        "why": ("stores", "Explain one memory's status, and say what would save it."),
        "restore": ("sync", "Make hidden memories visible again."),
    },
    "Check a compaction or a MEMORY.md": {
        "drift": ("compaction", "Show what compactions or rewrites lose."),
        "check": ("exams", "Exit 1 if a cap or a memory file cuts what is needed."),
    },
}
OTHERS = {
    "Look at a store": {
        "serve": ("serve", "Open the dashboard."),
        "inspect": ("stores", "Count a store's memories, and show which signals it has."),
        "plan": ("stores", "Give every memory its rank and status at the cap."),
        "recall": ("recall", "Show what a question recalls."),
        "health": ("stores", "Find conflicts, secrets, safety facts at risk and more."),
        "diff": ("history", "List what was added, changed and gone between two exports."),
    },
    "Weigh a policy": {
        "tune": ("backtest", "Find the policy and settings that serve a search log best."),
        "compare": ("backtest", "Compare every policy on a store, against the best possible."),
        "forecast": ("backtest", "Say when the cap will bind and the exam will first fail."),
    },
    "Write a file": {
        "report": ("report", "Write one HTML file that defends a cap."),
        "export": ("report", "Write the plan, the policy, or a memory file made to fit."),
        "exam": ("exams", "Turn a retrieval log into an exam."),
        "convert": ("stores", "Write a store as native records, in JSON Lines."),
    },
    "Summaries": {
        "summary": ("compaction", "Make a summary that can be re-derived."),
        "lineage": ("compaction", "Trace a store's summaries to their sources, and judge them."),
    },
    "Keep a record": {
        "import": ("workspace", "Save a store in the workspace, each export as a dated snapshot."),
        "stores": ("workspace", "List the workspace's stores and their snapshots."),
        "apply": ("workspace", "Run a policy and record each change of status."),
        "sign-off": ("workspace", "Record that a cap was agreed, and whether it passes the gate."),
        "log": ("ledger", "List a store's ledger, oldest first."),
        "verify": ("ledger", "Check the ledger and the snapshots, policies and exams."),
        "replay": ("ledger", "Work a recorded decision out again."),
    },
    "Change a memory": {
        "reinforce": ("ledger", "Record a use of a memory."),
        "confirm": ("ledger", "Record that a memory is still true, which restarts its clock."),
        "pin": ("ledger", "Pin a memory, so that it never fades and is never evicted."),
        "unpin": ("ledger", "Take a memory's pin away."),
        "retype": ("ledger", "Change a memory's type."),
        "supersede": ("ledger", "Retire a memory in favour of another."),
    },
    "Undo or remove": {
        "undo": ("ledger", "Undo an entry by adding a later one."),
        "withdraw": ("ledger", "Set aside a snapshot that was saved by mistake."),
        "prune": ("removal", "Remove old snapshots, never the newest."),
        "erase": ("removal", "Destroy a memory's text, or all of a user's."),
    },
}
SECTIONS = JOBS | OTHERS
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
DECLARED: dict[str, tuple[Callable[..., None], str, str]] = {}
"""Each imported command's function, docstring and example."""


def module_of(name: str) -> Any:
    return import_module(f"whyforget.cli.{COMMANDS[name][0]}")


class Commands(Mapping[str, Any]):
    """Builds a command when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        module_of(name)
        run, more, example = DECLARED[name]
        holder = typer.Typer(rich_markup_mode=None, add_completion=False)
        holder.command(name, help=f"{COMMANDS[name][1]} {more}", epilog=f"Example: whyforget {example}")(run)
        return typer.main.get_command(holder)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)
