"""What `whyforget serve` tells the dashboard, which runs in a process of its own."""

import os
from typing import Any

from pydantic import BaseModel, field_serializer

from whyforget.cli.team import is_loopback
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions

VARIABLE = "WHYFORGET_LAUNCH"
LOOPBACK = "127.0.0.1"


def require_sign_in(host: str, team: str | None) -> None:
    if team is None and not is_loopback(host):
        problem = "other machines could read every memory without signing in"
        mend = "Add --team FILE, with the OIDC sign-in and who may view and change, or leave out --host"
        raise InputError(f"--host {host}", problem, mend)


class Launch(BaseModel):
    store: str = "priya"
    more: list[str] = []
    transcript: str | None = None
    options: ReadOptions = ReadOptions()
    usage: str | None = None
    uses_only: bool = False
    exam: str | None = None
    policy: Policy | None = None
    """None unless the command line gave one."""
    policy_elsewhere: Policy = Policy()
    """For the other stores that have none saved."""
    as_of: str | None = None
    scope: str | None = None
    workspace: str | None = None
    team: str | None = None
    """The team file's path. Its secrets are read by the dashboard and never pass through here."""
    host: str = LOOPBACK
    port: int = 8501
    open_browser: bool = False

    @field_serializer("options")
    def _as_given(self, options: ReadOptions) -> dict[str, Any]:
        """A live store's name remembers those that were not."""
        return options.model_dump(exclude_unset=True)

    @classmethod
    def from_environment(cls) -> "Launch":
        return cls.model_validate_json(os.environ.get(VARIABLE, "{}"))
