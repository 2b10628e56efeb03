"""What `whyforget serve` tells the dashboard, which runs in a process of its own."""

import os

from pydantic import BaseModel

from whyforget.formats.options import ReadOptions
from whyforget.policy.settings import Policy

VARIABLE = "WHYFORGET_LAUNCH"


class Launch(BaseModel):
    store: str = "priya"
    more: list[str] = []
    options: ReadOptions = ReadOptions()
    usage: str | None = None
    exam: str | None = None
    policy: Policy = Policy()
    as_of: str | None = None
    scope: str | None = None
    workspace: str | None = None
    port: int = 8501
    open_browser: bool = False

    @classmethod
    def from_environment(cls) -> "Launch":
        return cls.model_validate_json(os.environ.get(VARIABLE, "{}"))
