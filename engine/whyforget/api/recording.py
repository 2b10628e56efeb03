"""Writing to the workspace."""

from whyforget.api.setting import Setting


class Recording(Setting):
    pass
