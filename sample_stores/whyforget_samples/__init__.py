"""The stores that come with whyforget. All of them are invented."""

from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Sample:
    summary: str
    store: Path
    exam: Path | None = None


SAMPLES = {
    "priya": Sample(
        "A data engineer's year and a half with an assistant, constructed to show published figures.",
        _FOLDER / "priya.jsonl",
        _FOLDER / "priya.exam.toml",
    ),
}
