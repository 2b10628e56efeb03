"""This policy beside the others."""

from whyforget.api.setting import Setting


class Comparing(Setting):
    pass
