"""What other installed packages add to whyforget, through entry points."""

from collections.abc import Collection
from importlib import metadata
from typing import Any

from whyforget.model.errors import InputError


def load_plugins(group: str, kind: type[Any], taken: Collection[str]) -> dict[str, Any]:
    """Each `kind` in an entry-point group, by its name. Call it when first needed, never on import:
    a plug-in imports whyforget, and so needs it whole.
    """
    plugins: dict[str, Any] = {}
    for entry in sorted(metadata.entry_points(group=group), key=lambda entry: entry.name):
        place = f"the plug-in {entry.name!r} ({entry.value})"
        mend = f"Mend it, or uninstall {entry.dist.name if entry.dist else 'its package'}"
        try:
            plugin = entry.load()
        except Exception as error:
            raise InputError(place, f"it cannot be loaded ({error!r})", mend) from error
        if not isinstance(plugin, kind):
            raise InputError(place, f"it is not a whyforget.{kind.__name__}", mend)
        if plugin.name in taken or plugin.name in plugins:
            raise InputError(place, f"the name {plugin.name!r} is taken", mend)
        plugins[plugin.name] = plugin
    return plugins
