"""When an export was taken, and how that is known."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from whyforget.model.times import day

DatedBy = Literal["given", "read", "stated", "name", "estimated"]
"""Best first: by the user, by reading a server, in the file, in its name, or from its newest memory."""

HOW: dict[DatedBy, str] = {
    "given": "given by you",
    "read": "when it was read",
    "stated": "stated in the file",
    "name": "from its name",
    "estimated": "estimated from its newest memory",
}


@dataclass(frozen=True)
class ExportDate:
    at: datetime | None
    """An estimate is a lower bound, and None where no memory has a date."""
    by: DatedBy = "estimated"

    @property
    def known(self) -> datetime | None:
        return None if self.by == "estimated" else self.at

    @property
    def when(self) -> str:
        if self.at is None:
            return "an unknown date"
        return day(self.at) + ("" if self.known else " (estimated)")
