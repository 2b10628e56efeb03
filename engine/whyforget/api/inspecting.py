"""What a store holds, and what is wrong with it."""

from whyforget.api.setting import Setting


class Inspecting(Setting):
    pass
