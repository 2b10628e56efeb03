"""Which cap to set, and the grounds for it."""

from whyforget.api.setting import Setting


class Choosing(Setting):
    pass
