"""Which cap to set, and the grounds for it."""

import os
from pathlib import Path

from whyforget.model.errors import InputError
from whyforget.present.report.exports import WRITERS
from whyforget.read.writing import check_writable

_PARTS = "plan-*.parquet"


def _is_folder(path: str | Path) -> bool:
    return str(path).endswith(("/", os.sep)) or Path(path).is_dir()


def _ending(name: str | Path) -> str:
    if (ending := Path(name).suffix.lower()) not in (".toml", *WRITERS):
        mend = "End it in .csv, .json or .parquet for the plan, / for Parquet parts, or .toml for the policy"
        raise InputError(str(name), "the name does not say what to write", mend)
    return ending


def check_export(path: str | Path, *sources: str) -> None:
    """Refuse, before a store is read, what `export_to` would."""
    if not _is_folder(path):
        _ending(path)
    check_writable(path, sources, _PARTS if _is_folder(path) else None)
