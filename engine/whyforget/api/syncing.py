"""Putting a study's cap into effect in its live store."""

from datetime import UTC, date, datetime
from typing import TYPE_CHECKING

from whyforget.model.errors import InputError, Notice
from whyforget.model.times import day

if TYPE_CHECKING:
    pass

MOST_NAMED = 20
_OTHER_IDS = Notice(
    "other-ids",
    "Hidden memories have other users or ids than the ledger knows them by."
    " Read the store with the options of its last sync, such as `group_namespaces=True`.",
)


def check_pass_date(when: datetime, earliest: datetime | None) -> None:
    if when.date() > max(datetime.now(UTC).date(), date.today()):  # noqa: DTZ011
        mend = "Leave it out. To see what would be hidden by then, use `plan`"
        raise InputError("`as_of`", f"{day(when)} has not come yet, so a pass cannot be dated then", mend)
    if earliest and when < earliest:
        problem = f"{day(when)} is earlier than the last pass, of {day(earliest)}"
        raise InputError("`as_of`", problem, "Leave it out, or give a later date")
