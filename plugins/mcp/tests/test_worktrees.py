import asyncio
import contextlib
import json
import subprocess

from mcp import Client, StdioServerParameters
from mcp_types import ListRootsResult, Root


def worktree(repo, path):
    repo.git("worktree", "add", "--quiet", str(path))
    return path.resolve()


@contextlib.contextmanager
def connected(cli, folder, *flags, capabilities=None, **env):
    """Gives a function that makes a call, answers with `roots` if there are any, and returns the checkout used."""
    argv = [*cli.argv, "connect", *map(str, flags)]
    with subprocess.Popen(argv, cwd=folder, env=cli.env | env, stdin=-1, stdout=-1, text=True) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method, roots=None, **params):
            send(id=1, method=method, params=params)
            while (heard := json.loads(server.stdout.readline())).get("method") == "roots/list":
                call.questions += 1
                if roots is not None:
                    listed = [{"uri": each.as_uri()} if hasattr(each, "as_uri") else each for each in roots]
                    send(id=heard["id"], result={"roots": listed})
            return heard["result"]

        def call(roots=None, **arguments):
            result = ask("tools/call", roots, name="project_context", arguments=arguments)
            return result["structuredContent"]["context"]["checkout_path"]

        call.questions, call.send = 0, send
        client = {"name": "t", "version": "1"}
        hello = ask("initialize", protocolVersion="2025-11-25", capabilities=capabilities or {}, clientInfo=client)
        assert "worktree" in hello["instructions"]
        yield call


def test_the_bridge_follows_its_client_among_worktrees(cli, repo, make_repo, tmp_path):
    repo.commit({"a.py": "x = 1\n"})
    main, other = repo.path, make_repo("other").path
    linked, nested = worktree(repo, tmp_path / "é#linked"), worktree(repo, main / ".worktrees/nested")
    roots = {"roots": {"listChanged": True}}

    for folder, flags, env, expected in (
        (linked, (), {}, linked),
        (nested, ("--repo", main), {}, nested),
        (main, ("--repo", linked), {}, linked),
        (linked, ("--repo", other), {}, other),
        (tmp_path, (), {"CLAUDE_PROJECT_DIR": str(linked)}, linked),
        (other, (), {"CLAUDE_PROJECT_DIR": str(linked)}, other),
    ):
        with connected(cli, folder, *flags, **env) as call:
            assert (call(), call(repo_path=str(main)), call.questions) == (str(expected), str(main), 0)

    with connected(cli, main, "--repo", main, capabilities=roots) as call:
        odd = [7, {"uri": "https://example.invalid/"}, {"uri": "file:///%00"}, tmp_path / "gone"]
        moves = ([linked, main], [nested], [other, linked], [other], odd)
        assert [call(each) for each in moves] == [str(each) for each in (main, nested, linked, main, main)]
    with connected(cli, nested, capabilities=roots) as call:
        moves = ([main], [linked, main], [other], [tmp_path], [])
        assert [call(each) for each in moves] == [str(each) for each in (nested, linked, other, nested, nested)]
        assert (call([linked]), call.questions) == (str(linked), 6)
        # It falls silent: one wait, and then no more until it speaks.
        assert (call(), call(), call.questions) == (str(linked), str(linked), 7)
        call.send(method="notifications/roots/list_changed")
        assert call([other]) == str(other)

    async def list_roots(_):
        return ListRootsResult(roots=[Root(uri=linked.as_uri())])

    async def session(mode):
        server = StdioServerParameters(command=cli.argv[0], args=[*cli.argv[1:], "connect"], env=cli.env, cwd=main)
        async with Client(server, mode=mode, list_roots_callback=list_roots) as mcp:
            return mcp.protocol_version, (await mcp.call_tool("project_context")).structured_content["context"]

    for mode, version in (("auto", "2026-07-28"), ("legacy", "2025-11-25")):
        spoken, context = asyncio.run(session(mode))
        assert (spoken, context["checkout_path"]) == (version, str(linked))
