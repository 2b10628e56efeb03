"""The live store that the server was started on. No address ever comes from a page."""

from functools import cache
from typing import Any

from whyforget.api.syncing import can_sync
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.view import LAUNCHED, View, home_store, launch, recorded_name, workspace


@cache
def is_markable() -> bool:
    return home_store() == LAUNCHED and not launch().more and can_sync(launch().store, launch().options)


def may_mark(view: View) -> bool:
    return is_markable() and recorded_name(view) is not None and identity.may_change()


def target(view: View) -> dict[str, Any]:
    """The arguments that `sync` and `restore` share."""
    options = (view.launched[1] if view.launched else launch().options).model_copy(
        update={"infer": view.infer}
    )
    return {
        "store": launch().store,
        "name": recorded_name(view),
        "workspace": workspace(),
        "options": options,
    }
