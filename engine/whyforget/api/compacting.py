"""What summaries lose."""

from whyforget.api.setting import Setting


class Compacting(Setting):
    pass
