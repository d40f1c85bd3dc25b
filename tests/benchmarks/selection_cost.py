"""The stage `cost`: the time with nothing changed, the size of one answer, and the price of the first run."""

from statistics import median

from selection_checkout import Python, execute
from selection_client import FULL_TIMEOUT, Client
from selection_projects import Click

# (path, old, new): the first breaks two tests of option names, and each adds a branch that no test takes.
CHANGE = (
    (
        "src/click/parser.py",
        '    return f"{prefix}{ctx.token_normalize_func(opt)}"\n',
        '    if not opt:\n        return prefix\n    return f"{prefix}{opt}"\n',
    ),
    (
        "src/click/formatting.py",
        "    return tuple(y for x, y in sorted(widths.items()))\n",
        '    if len(widths) > 64:\n        raise ValueError("Too many columns.")\n\n'
        "    return tuple(y for x, y in sorted(widths.items()))\n",
    ),
    (
        "src/click/utils.py",
        "        if user:\n",
        '        if arg.startswith("@@"):\n            out.append(arg[1:])\n            continue\n\n        if user:\n',
    ),
)


def change(project):
    return {path: project.read(path).replace(old, new) for path, old, new in CHANGE}


def size_rows(project, client):
    with project.changed(change(project)):
        text, answer = client.command("verify", "--base", "HEAD").out, client.verify()
    failures, files = answer.data.get("failures") or [], {gap["path"] for gap in answer.data.get("gaps") or []}
    # A short answer counts only if that one call names everything.
    names = ("test_option_normalization", "test_choice_normalization", *(path for path, _, _ in CHANGE))
    absent = [name for name in names if name not in text]
    size, found = len(text.encode()), f"{len(failures)} failures and gaps in {len(files)} files"
    good = size <= 2000 and not absent and (len(failures), len(files)) == (2, 3)
    yield good, f"6. {found}: {size} bytes, at most 2000" + f"; not named: {', '.join(absent)}" * bool(absent)
    yield from ((None, f"   | {line}") for line in text.splitlines())


def first_run_rows(project, program, rounds):
    def pytest_cov():
        done = execute(
            project.pytest("--cov", "--cov-branch", "--cov-context=test"), project.path, timeout=FULL_TIMEOUT
        )
        if done.status != 0:
            raise RuntimeError(f"pytest-cov failed\n{done.out[-2000:]}")
        return done.seconds

    pytest_cov()  # The project's own bytecode is then warm for both.
    ours, peer = [], []
    for _ in range(rounds):
        peer.append(pytest_cov())
        with Client(project, program) as client:
            ours.append(client.baseline().seconds)
    for name, pick in (("best", min), ("median", median)):
        ratio, times = pick(ours) / pick(peer), f"{pick(ours):.2f} s / {pick(peer):.2f} s"
        yield ratio <= 1.1, f"7. first run / pytest-cov, {name} of {rounds}: {ratio:.2f}, at most 1.1 ({times})"


def cost(project, options):
    with Client(project, options.covledger) as client:
        client.baseline()
        calls = [client.command("verify") for _ in range(5)]
        times, statuses = [done.seconds for done in calls], sorted({str(done.status) for done in calls})
        detail = f"first {times[0]:.2f} s, worst {max(times):.2f} s, exit {' and '.join(statuses)}"
        good = median(times) <= 1 and statuses == ["0"]
        yield good, f"6. nothing changed: median {median(times):.2f} s, at most 1 ({detail})"
        if isinstance(project, Click):
            yield from size_rows(project, client)
    if isinstance(project, Python):
        yield from first_run_rows(project, options.covledger, options.rounds)
