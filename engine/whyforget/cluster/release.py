"""Whether another process runs this very engine, without which its answers could differ."""

import functools
import hashlib
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from whyforget.model.errors import InputError


@functools.cache
def release() -> str:
    """The code counts too, since two installs from git may have one version number."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    ours, polars = metadata.version("whyforget"), metadata.version("polars")
    return f"whyforget {ours} (code {digest.hexdigest()[:8]}) with Polars {polars}"


def release_probe() -> Callable[[], str]:
    """A nested function travels as code, so it runs even where whyforget is missing."""

    def probe() -> str:
        try:
            from whyforget.cluster.release import release
        except ImportError:
            return "no whyforget that can serve a cluster"
        return release()

    return probe


def check_release(who: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        problem = f"{who} has {theirs}, and this machine has {ours}"
        mend = "Install the same version on the scheduler and on every worker, and restart them"
        raise InputError("`cluster`", problem, mend)
