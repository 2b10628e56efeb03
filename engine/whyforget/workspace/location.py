"""Where the workspace is, and who is acting. Cheap to import."""

import getpass
import os
from pathlib import Path

import platformdirs


def workspace_location(given: str | Path | None = None) -> str:
    """A SQLite file's path or a database URL."""
    usual = platformdirs.user_data_path("whyforget", appauthor=False) / "workspace.db"
    return str(given or os.environ.get("WHYFORGET_WORKSPACE") or usual)


def may_exist(given: str | Path | None = None) -> bool:
    location = workspace_location(given)
    return "://" in location or Path(location).expanduser().exists()


def local_actor() -> str:
    try:
        return os.environ.get("WHYFORGET_ACTOR") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
