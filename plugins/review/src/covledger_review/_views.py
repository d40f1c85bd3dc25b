"""Sources laid beside their coverage."""

from collections.abc import Collection, Sequence

from covledger.api import Context, Revision, Snapshot, SourceView


def source_views(
    context: Context, snapshot: Snapshot | None, revision: Revision, paths: Sequence[str], stale: Collection[str]
) -> dict[str, SourceView]:
    """Those of `paths` that can be read. A stale file gets no coverage: old numbers never lie on new text."""
    store = context.project.snapshots
    texts, files = context.checkout.texts(revision, list(paths)), store.files(snapshot) if snapshot else {}
    coverage = {each.path: each for each in store.coverage([files[p] for p in texts if p in files and p not in stale])}
    return {path: SourceView(context.languages.read(path, text), coverage.get(path)) for path, text in texts.items()}
