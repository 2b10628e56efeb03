"""Finding a table's header among its first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

Row = Sequence[str | None]
ROWS_SEARCHED = 40


def normalise_header(name: str) -> str:
    """ "User ID", "userId" and "user-id" all become "user_id"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()


def header_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name).lower()


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell and cell.strip())


def count_known(row: Row, known: Collection[str]) -> int:
    keys = {header_key(name) for name in known}
    return len({header_key(cell) for cell in row if cell and len(cell) < 100} & keys)


def find_header(rows: Sequence[Row], known: Collection[str]) -> int:
    """The first row that names columns, or is as full as the rows under it. Titles are shorter."""
    usual = Counter(filled(row) for row in reversed(rows)).most_common(1)[0][0]
    scores = [count_known(row, known) for row in rows]
    for index, row in enumerate(rows):
        if scores[index] and (scores[index] >= min(2, max(scores)) and filled(row) >= min(2, usual)):
            above = rows[:index]
            # One familiar word under a row that is already full is a value, not a name.
            if scores[index] > 1 or usual == 1 or all(filled(title) < usual for title in above):
                return index
        if scores[index] and filled(row) >= max(usual, 3):
            return index
    return next(index for index, row in enumerate(rows) if filled(row) >= usual)


def column_names(header: Row) -> list[str]:
    """The header's own names, made distinct."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        # Polars takes "*" and "^…$" for patterns, not names.
        name = (cell or "").strip().strip("\ufeff").lstrip("^*") or f"column {number}"
        while name in names:
            name += f" ({number})"
        names[name] = None
    return list(names)
