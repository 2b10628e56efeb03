"""The workspace, as the dashboard sees it."""

from functools import cache
from typing import TYPE_CHECKING

from whyforget_dashboard.view import WORKSPACE, View, launch

if TYPE_CHECKING:
    from whyforget.audit.workspace import Workspace


@cache
def workspace() -> "Workspace":
    from whyforget.audit.workspace import Workspace

    return Workspace(launch().workspace)


def recorded_name(view: View) -> str | None:
    """The name of the workspace store in view, if it is one."""
    return view.store.removeprefix(WORKSPACE) if view.store.startswith(WORKSPACE) else None
