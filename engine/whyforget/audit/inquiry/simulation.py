"""What the policy in view would do to a memory, for where the evidence is silent."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from whyforget.audit.inquiry.case import Case
from whyforget.model.policy import Policy
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.scorer import Row


@dataclass(frozen=True, eq=False)
class Simulation:
    case: Case
    policy: Policy
    applied: Policy
    """The policy that the next pass would run, under which a recorded loss has to be mended."""
    plan: Callable[[str], Plan | None]
    """A user's plan, the very one that every other page shows; None if the store no longer has them."""
    chosen_date: datetime | None = None
    """The date that was asked for. Later facts are then ignored."""

    def date(self, scope: str) -> datetime | None:
        plan = self.plan(scope)
        return plan.ranking.as_of if plan else self.chosen_date or self.case.latest_for(scope)

    def explain(self, memory: Row, at: datetime | None = None, policy: Policy | None = None) -> Explanation:
        """On the date in view; or on another, among all that the user had then."""
        scope, id, plan = memory["scope"], memory["id"], self.plan(memory["scope"])
        policy = policy or self.policy
        if at is not None:
            plan = cut(rank(self.case.store_of(scope), policy, as_of=at))
        elif plan is None or id not in plan.ranking.memories["id"]:
            plan = cut(rank(self.case.last_listing(memory), policy))
        elif policy != self.policy:
            plan = cut(rank(plan.ranking.store, policy, as_of=self.chosen_date, scope=scope))
        return explain(plan, id, scope)
