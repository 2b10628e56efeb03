"""The workspace, as programs get it."""

from whyforget.api.erasing import remains
from whyforget.model.policy import Policy
from whyforget.model.previews import Remain
from whyforget.sources.saved import Saved
from whyforget.study import Study
from whyforget.workspace import workspace


class Workspace(workspace.Workspace):
    """A SQLite file or a PostgreSQL database. Reading creates nothing; each write is one transaction."""

    def sign_off(self, name: str, policy: Policy, *, actor: str, reason: str = "") -> int:
        """Record that someone answers for this policy's cap. One that fails the gate needs a `reason`."""
        return Study.open(Saved(self, name), policy=policy).sign_off(actor=actor, reason=reason)

    def remains(self, name: str) -> list[Remain]:
        """Each `place` outside the workspace that holds erased text, with the `calls` that delete it."""
        return remains(self, name)
