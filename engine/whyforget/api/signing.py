"""Answering for a cap, in the ledger."""

from typing import TYPE_CHECKING, Any

from whyforget.api.memo import remembered
from whyforget.api.setting import Setting
from whyforget.audit.location import local_actor
from whyforget.model.errors import InputError
from whyforget.sources.saved import Saved

if TYPE_CHECKING:
    from whyforget.audit.sign_off import SignOff


class Signing(Setting):
    @remembered
    def sign_off_terms(self) -> "SignOff":
        """What `sign_off` would record, judged on every user of the newest snapshot, with no what-ifs."""
        saved = self._to_sign()
        return saved.workspace.sign_off_terms(saved.name, self.policy, **self._standard())

    def sign_off(self, *, reason: str = "", actor: str | None = None) -> int:
        """Record the cap with its verdict, and save the policy and the exam. Gives the entry's number.

        A cap that fails the exam needs a `reason`.
        """
        saved, terms, reason = self._to_sign(), self.sign_off_terms(), reason.strip()
        if terms.needs_reason and not reason:
            problem = f"{self.cap_label} does not pass, so nothing was recorded"
            raise InputError(saved.name, problem, "Give a reason to sign it off all the same")
        seq, _ = saved.workspace.sign(
            saved.name,
            self.policy,
            actor=actor or local_actor(),
            reason=reason,
            shown=terms,
            **self._standard(),
        )
        return seq

    def _to_sign(self) -> Saved:
        if self.saved is None:
            raise InputError(
                self.store.name, "only a store in the workspace is signed off", "Import it first"
            )
        return self.saved

    def _standard(self) -> dict[str, Any]:
        exam = None if self.exam == self.store.exam else self.exam
        return {"exam": exam, "as_of": self.as_of, "infer": self.options.infer, "target": self.target}
