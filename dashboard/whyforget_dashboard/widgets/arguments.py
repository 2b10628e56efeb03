"""The engine names its arguments as Python does; the page says them as its controls."""

from whyforget.model.arguments import reworded

LABELS = {
    "format": "Format",
    "sheet": "Sheet",
    "table": "Table",
    "encoding": "Encoding",
    "date_order": "Dates",
    "decimal": "Decimals",
    "skip_bad_rows": "Skip bad rows",
    "group_namespaces": "Group namespaces by user",
}
VALUES = {"dmy": "Day first", "mdy": "Month first", ".": "A point: 0.5", ",": "A comma: 0,5"}
_ELSEWHERE = {
    "scope": "the user's name",
    "as_of": "As of",
    "exam": "Open a file",
    "in_order": "Change the order",
    "dated": "Change the order or the dates",
    "map": "the choice of columns",
    "workspace": "the workspace",
    "plan": "Explore",
    "log": "the Ledger",
    "stores": "the Ledger",
}


def as_controls(sentence: str) -> str:
    return reworded(sentence, _control)


def _control(argument: str, value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{column} for {field}" for field, column in value.items())
    if argument == "cluster":  # only commands have it
        return f"--cluster {value}"
    if argument not in LABELS:
        return _ELSEWHERE.get(argument, argument.replace("_", " "))
    setting = f": {VALUES.get(value, value)}" if isinstance(value, str) else ""
    return f"[{LABELS[argument]}{setting}]"
