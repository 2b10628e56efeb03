"""What time does to the store."""

from whyforget.api.setting import Setting


class Ageing(Setting):
    pass
