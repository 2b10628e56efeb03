"""Building an exam for this store."""

from whyforget.api.setting import Setting


class Examining(Setting):
    pass
