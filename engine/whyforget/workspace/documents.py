"""A store's policies, exams and setups, each saved as numbered versions of TOML."""

import tomllib

import tomli_w

from whyforget.model.exam import Exam
from whyforget.model.policy import Policy, policy_toml
from whyforget.policy.files import read_policy
from whyforget.read.exams import exam_toml, read_exam
from whyforget.read.files import File
from whyforget.workspace import ledger, seals
from whyforget.workspace.open_store import Facts, OpenStore
from whyforget.workspace.tables import DOCUMENTS
from whyforget.workspace.tombstones import Eraser


def _versions(saved: OpenStore, kind: str) -> list[int]:
    return saved.values(saved.select(DOCUMENTS, "version", kind=kind))


def current(saved: OpenStore, kind: str) -> int:
    """The newest version, or 0. An exam that only came with a withdrawn snapshot does not count."""
    came, valid = set(), set()
    if kind == "exam" and (withdrawn := saved.withdrawn()):
        for facts in saved.facts("import", "save").values():
            if facts.get("snapshot") in withdrawn:
                came |= {version for _, sealed, version, _ in facts.get("seals", []) if sealed == "exam"}
            else:
                valid.add(facts.get("exam_version"))
    return max(set(_versions(saved, kind)) - (came - valid), default=0)


def text(saved: OpenStore, kind: str, version: int | None = None) -> str | None:
    """Of that version, or of the `current` one."""
    query = saved.select(DOCUMENTS, "body", kind=kind, version=version or current(saved, kind))
    return next(iter(saved.values(query)), None)


def save(saved: OpenStore, kind: str, body: str) -> int:
    """Gives its version, which is the last one's if nothing has changed."""
    last = max(_versions(saved, kind), default=0)
    if text(saved, kind, last) == text(saved, kind) == body:
        return last
    saved.connection.execute(DOCUMENTS.insert().values((saved.key, kind, last + 1, body)))
    seals.wrote(saved, kind, last + 1)
    return last + 1


def _unerased(saved: OpenStore, body: str) -> str:
    return tomli_w.dumps(Eraser(saved).clean_document(tomllib.loads(body)))


def saved_policy(saved: OpenStore, version: int) -> Policy | None:
    if (body := text(saved, "policy", version)) is None:
        return None
    return read_policy(File(f"{saved.name}'s policy", body.encode()), installed=False)


def policy_version(saved: OpenStore) -> int | None:
    """That of the last pass over every user, save or sign-off that was not undone."""
    settings = reversed(saved.in_force("apply", "save", "sign-off").values())
    versions = (each.get("policy_version") for each in settings if "one_user" not in each)
    return next(filter(None, versions), None)


def current_policy(saved: OpenStore) -> Policy | None:
    return saved_policy(saved, version) if (version := policy_version(saved)) else None


def save_policy(saved: OpenStore, policy: Policy) -> Facts:
    """Gives what an entry says of it."""
    version = save(saved, "policy", policy_toml(policy))
    return {"policy": policy.name, "policy_version": version, "cap": policy.cap, "unit": policy.unit}


def saved_exam(saved: OpenStore, version: int | None = None) -> Exam | None:
    body = text(saved, "exam", version)
    return read_exam(File(f"{saved.name}'s exam", body.encode())) if body else None


def save_exam(saved: OpenStore, exam: Exam | None) -> Facts:
    """Gives what an entry says of it. An empty exam leaves the store with none."""
    if exam is None:
        return {}
    body = _unerased(saved, exam_toml(exam)) if exam.questions or exam.rules else ""
    return {"exam_version": save(saved, "exam", body)}


def save_changed(saved: OpenStore, policy: Policy | None, exam: Exam | None) -> int | None:
    """Gives the entry's number; None if neither is new."""
    facts, before = {}, text(saved, "exam") or ""
    if policy is not None:
        policy = read_policy(File("policy", _unerased(saved, policy_toml(policy)).encode()))
        facts = {} if policy == current_policy(saved) else save_policy(saved, policy)
    if exam is not None and (before or exam.questions or exam.rules):
        version = save_exam(saved, exam)
        facts |= version if before != text(saved, "exam") else {}
    return ledger.record(saved, "save", facts) if facts else None
