"""The option of the commands that can share their work among Dask workers."""

import dataclasses
import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from whyforget.api.study import Study
from whyforget.cli.flags import as_flags
from whyforget.cli.options import Needs, Shared
from whyforget.cli.output import stage_progress, warn

if TYPE_CHECKING:
    from whyforget.api.spreading import Spread


@dataclasses.dataclass(frozen=True, kw_only=True)
class Clustered(Shared):
    cluster: Annotated[
        str | None,
        typer.Option("--cluster", metavar="local|ADDRESS", help="Share the work among Dask workers."),
    ] = None

    def spread_study(
        self, store: str, exam: str | None = None, needs: Needs = None, **standard: Any
    ) -> "Study | Spread":
        source, policy = self.checked(store, exam, needs, **standard)
        if self.cluster is None:
            return self.study_of(source, policy, exam, **standard)
        from whyforget.api.spreading import open_spread
        from whyforget.cluster.connecting import connected
        from whyforget.cluster.sharing import CannotSplitError

        # Being stopped must still stop local workers, and remove what they put on disk.
        usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        self.closing.callback(signal.signal, signal.SIGTERM, usual)
        workers = self.closing.enter_context(connected(self.cluster, stage_progress))
        try:
            return open_spread(
                workers,
                source,
                policy=policy,
                options=self.read_options,
                exam=exam,
                log=self.log_file,
                scope=self.scope,
                as_of=self.as_of,
                uses_only=bool(self.usage),
                **standard,
            )
        except CannotSplitError as why:
            warn(as_flags(f"Note: This runs in one process, since {why}."), "yellow")
        self.closing.close()
        return self.study_of(source, policy, exam, **standard)
