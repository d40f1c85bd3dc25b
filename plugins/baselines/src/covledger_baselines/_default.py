"""The baseline when a request names none."""

from attrs import evolve, frozen

from covledger.api import Context, CovledgerError
from covledger.api.services import Baseline, BaselineQuery

from ._commits import at_commit, first_parent, merge_base
from ._kinds import parent_commit
from ._pull_requests import PullRequest, find_pull_request

_USUAL = ("main", "master", "trunk", "develop")


@frozen
class _Ref:
    commit: str
    target: str
    """What a symbolic ref points at."""
    upstream: str


def resolve(context: Context, query: BaselineQuery) -> Baseline:
    checkout, head = context.checkout, query.revision.commit
    listing = checkout.ask(
        "for-each-ref", "--format=%(refname) %(objectname) %(symref) %(upstream)", "refs/heads", "refs/remotes"
    )
    if head is None:
        return at_commit(context, query, "default", "the empty tree, as there is no commit yet", None)
    rows = (line.split(" ") for line in (listing or "").split("\n") if line)
    refs = {name: _Ref(*rest) for name, *rest in rows}
    if request := find_pull_request(context, head):
        return _of_pull_request(context, query, request, refs)
    name = _default_branch(context, refs)
    if query.branch != name:
        # The local branch and its remotes may each be the newer; git picks the best base among them.
        base = merge_base(checkout, head, name, *(refs[tip].commit for tip in _tips(refs, name)))
        # A detached HEAD that the default branch contains is on that branch, as in CI.
        if query.branch is not None or base != head:
            return at_commit(context, query, "default", f"the merge base with {name}", base)
    return evolve(_on_default_branch(context, query, head, refs), default_branch=name)


def _on_default_branch(context: Context, query: BaselineQuery, head: str, refs: dict[str, _Ref]) -> Baseline:
    checkout = context.checkout
    if query.dirty:
        return at_commit(context, query, "default", "HEAD", head)
    local = refs.get(f"refs/heads/{query.branch}")
    if local and (upstream := refs.get(local.upstream)):
        short = local.upstream.split("/", 2)[2]
        if (base := merge_base(checkout, head, short, upstream.commit)) != head:
            return at_commit(context, query, "default", f"the upstream {short}", base)
    return parent_commit(context, query, "default")


def _of_pull_request(context: Context, query: BaselineQuery, request: PullRequest, refs: dict[str, _Ref]) -> Baseline:
    checkout, head, target = context.checkout, query.revision.commit, request.target
    if request.is_merged_here:
        base = first_parent(checkout, head)
    elif request.diff_base and checkout.find_commit(request.diff_base):
        base = request.diff_base
    elif tips := _tips(refs, target):
        base = merge_base(checkout, head, target, *(refs[tip].commit for tip in tips))
    else:
        cause = f"The pull request's target, {target}, is not in this clone."
        remedy = f"Run `git fetch origin {target}:refs/remotes/origin/{target}`, or check out with fetch-depth 0."
        raise CovledgerError("no-merge-base", cause, remedy, 404)
    return at_commit(context, query, "default", f"the pull request's target, {target}", base)


def _tips(refs: dict[str, _Ref], name: str) -> list[str]:
    wanted = [f"refs/heads/{name}", f"refs/remotes/origin/{name}", f"refs/remotes/upstream/{name}"]
    found = [tip for tip in wanted if tip in refs]
    return found or [tip for tip in refs if tip.startswith("refs/remotes/") and tip.split("/", 3)[-1] == name]


def _default_branch(context: Context, refs: dict[str, _Ref]) -> str:
    heads = sorted((name for name in refs if name.endswith("/HEAD")), key=lambda name: "/origin/" not in name)
    pointed = [refs[name].target.split("/", 3)[-1] for name in heads if refs[name].target]
    configured = context.options.default_branch
    for name in [configured] if configured else [*pointed, *_USUAL]:
        if _tips(refs, name):
            return name
    if not configured and len(refs) == 1 and (only := next(iter(refs))).startswith("refs/heads/"):
        return only.removeprefix("refs/heads/")
    wanted = configured or "main"
    raise CovledgerError(
        "no-merge-base",
        f"The default branch is not in this clone: there is no {configured or ', '.join(_USUAL) + ' or origin/HEAD'}.",
        f"Run `git fetch origin {wanted}:refs/remotes/origin/{wanted}` (with --unshallow in a shallow clone), "
        "give --base, or set default_branch in .covledger.toml.",
        404,
    )
