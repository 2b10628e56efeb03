"""The stores that come with whyforget. All of them are invented."""

from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Sample:
    summary: str
    store: Path
    """A file or a folder."""
    exam: Path | None = None
    log: Path | None = None
    """Searches to backtest, a row each. They add no uses, as the store has its own counts."""
    fades: bool = False
    """It brings the default policy with fading on."""


SAMPLES = {
    "priya": Sample(
        "A data engineer's year and a half with an assistant, constructed to show published figures.",
        _FOLDER / "priya.jsonl",
        _FOLDER / "priya.exam.toml",
        fades=True,
    ),
    "coding-agent": Sample(
        "A coding agent's Markdown memory folder, after nine months on an invented ferry booking service.",
        _FOLDER / "coding-agent",
        _FOLDER / "coding-agent.exam.toml",
    ),
    "support-fleet": Sample(
        "Synthetic: a meal-kit support assistant's memories of 50 customers, from a seeded generator.",
        _FOLDER / "support-fleet.jsonl",
        _FOLDER / "support-fleet.exam.toml",
        _FOLDER / "support-fleet.log.csv",
    ),
}

TRANSCRIPTS = {"long-session": _FOLDER / "long-session.jsonl"}
"""A day with a coding agent. Its four compactions lose a rule, alter a number and invent an approval."""
