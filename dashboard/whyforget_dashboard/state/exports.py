"""The dated exports behind the store in view."""

from whyforget.analysis.exports import Export, exports_from, snapshot_export
from whyforget.api.loading import read_as_given, read_uploads
from whyforget.model.store import Store
from whyforget_dashboard.state.study import given_store, remembered
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, Upload, View, launch, recorded_name, workspace

_COMPANIONS = ("-wal", "-shm", "-journal")


def exports_of(view: View) -> list[Export]:
    """Oldest first, and never empty: a workspace store's snapshots, or the files read separately."""
    given = given_store(view)
    if (name := recorded_name(view)) is not None:
        return remembered(("snapshots", name, workspace().head()), lambda: _snapshots(name))
    return remembered(
        ("exports", given.fingerprint, given.name), lambda: exports_from(_files(view) or [given])
    )


def _snapshots(name: str) -> list[Export]:
    held = workspace()
    return [snapshot_export(held.load(name, each.number), each.taken_at) for each in held.snapshots(name)]


def _files(view: View) -> list[Store]:
    """None where there is one file, since that is already read."""
    if view.store == UPLOADED and view.upload is not None:
        return _uploaded(view.upload)
    if view.store == LAUNCHED and launch().more:
        return [
            read_as_given([name], launch().options, workspace=launch().workspace)
            for name in (launch().store, *launch().more)
        ]
    return []


def _uploaded(upload: Upload) -> list[Store]:
    companions = [file for file in upload.files if file.name.endswith(_COMPANIONS)]
    files = [file for file in upload.files if not file.name.endswith(_COMPANIONS)]
    return [read_uploads([file, *companions], upload.options) for file in files] if len(files) > 1 else []
