"""Every tool and resource through the official client, over a repository with secrets planted all over it."""

import base64
import json
import os
import re

import anyio
from mcp import Client, StdioServerParameters

PLANTED = {
    "ghp_Zq7plantedtoken": "token ghp_Zq7plantedtoken",
    "Zq7hunter2": "postgres://app:Zq7hunter2@db/x",
    "AKIAZQ7PLANTED000000": "AKIAZQ7PLANTED000000",
    "zq7@example.org": "ask zq7@example.org",
    "/home/zq7": "see /home/zq7/notes.txt",
    "zq7.pem": "keys/zq7.pem",
}


def walk(value):
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(item)


def every(answers, key):
    return list(dict.fromkeys(each[key] for each in walk(answers) if isinstance(each, dict) and each.get(key)))


async def tour(client, head):
    answers, called = [], set()

    async def call(tool, /, **arguments):
        brief = await client.call_tool(tool, {key: value for key, value in arguments.items() if key != "limit"})
        result = await client.call_tool(tool, {"limit": 25} | arguments)
        answers.extend([each.structured_content, each.content[0].text] for each in (brief, result))
        assert len(json.dumps(brief.structured_content)) <= 4000 >= len(brief.content[0].text)
        ids = re.findall(r'"((?:node|rule|event):\w{16})"', json.dumps(brief.structured_content.get("data")))
        assert [each for each in ids if each not in brief.content[0].text] == []
        called.update([] if result.is_error else [tool])
        return result.structured_content

    old, now = {"kind": "release", "tag": "v1.0"}, {"kind": "revision", "revision": head}
    await call("graph_query")
    for node in every(await call("graph_query", query="py", limit=100), "id")[1:]:
        await call("graph_get_node", node=node)
        await call("history_explain", entity=node, reference=now)
    for tool in ("graph_get_neighbors", "graph_impact"):
        await call(tool, node="login")
    await call("graph_path", **{"from": "total", "to": "discount"})
    for tool in (
        "history_list_releases",
        "history_list_landmarks",
        "review_list_manifests",
        "archaeology_list_domains",
    ):
        await call(tool)
    await call("history_list_contributors", contributor_scope={"kind": "exact_interval", "to_inclusive": head})
    for query in ("e", "zq7", *PLANTED.values()):
        await call("history_get_evidence", ids=every(await call("history_search", query=query), "id")[:32])
        await call("graph_get_node", node=query)
    await call("history_get_state", reference=now)
    await call("history_lineage", entity="login", reference=now)
    await call("history_trace", selector=now)
    await call("history_compare", before=old, after=now)
    await call("archaeology_compare_temporal", before=old, after={"kind": "revision", "revision_sha": head})
    for rule in every(await call("archaeology_list_rules"), "rule_id"):
        found = await call("archaeology_get_rule", rule_id=rule)
        clauses = [each for each in walk(found) if isinstance(each, dict) and "clause_id" in each]
        cited = [
            {"kind": kind, "evidence_id": id}
            for clause in clauses
            for kind, key in (("span", "evidence_span_ids"), ("fact", "supporting_fact_ids"))
            for id in clause[key]
        ]
        await call("archaeology_hydrate_evidence", rule_id=rule, evidence=cited[:32])
        await call("archaeology_reverse_source", source={"kind": "span", "span_id": cited[0]["evidence_id"]})
        await call("archaeology_list_relations", rule_id=rule)
    uris = [*(str(each.uri) for each in (await client.list_resources()).resources), *every(answers, "uri")]
    for uri in dict.fromkeys(uris):
        answers.append(json.loads((await client.read_resource(uri)).contents[0].text))
        answers.append(base64.urlsafe_b64decode(uri.rpartition("/")[2] + "==").decode())
    tools = (await client.list_tools()).tools
    assert all(each.annotations.read_only_hint and not each.annotations.open_world_hint for each in tools)
    assert ({each.name for each in tools} - called, len(called)) == (set(), 23)
    assert len({uri.split("/")[3] for uri in uris}) == 13
    return answers


def test_all_tools_and_resources_answer_and_leak_nothing(cli, shop, owner):
    checks = "".join(
        f'    # WHY: {text}\n    if user == "{text}":\n        return "{text}"\n' for text in PLANTED.values()
    )
    login = f'def login(user, password="Zq7hunter2"):\n{checks}    return None\n'
    shop.write("login.py", login)
    shop.write("CHANGELOG.md", "\n".join(f"- {text}" for text in PLANTED.values()))
    shop.write("keys/zq7.pem", "Zq7hunter2")
    shop.write(".aws/vault.py", "def zq7_hidden():\n    pass\n")
    shop.git("add", "--all")
    for text in PLANTED.values():
        trailer = "Co-authored-by: zq7@example.org <zq7@example.org>"
        shop.git("commit", "--allow-empty", "--author=Zed <zq7@example.org>", "-m", f"Use {text}", "-m", trailer)
    head = shop.git("rev-parse", "HEAD")
    report = "".join(f"TN:test[{text}]\nSF:login.py\nDA:1,1\nDA:3,1\nend_of_record\n" for text in PLANTED.values())
    owner.host.call("coverage_import", report_path=shop.write("lcov.info", report))
    owner.host.call("coverage_review", baseline={"kind": "ref", "ref": "v1.0"})
    owner.index()
    owner.run("annotate", body="Checked with zq7@example.org", entity="login", revision="HEAD")
    owner.run("enable")
    entry = owner.run("config")["mcpServers"]["covledger-evidence"]
    # The client scrubs its server's environment, which would hide that process from our own coverage.
    entry["env"] = entry.get("env", {}) | {name: value for name, value in os.environ.items() if "COVERAGE_PROC" in name}

    async def run():
        async with Client(StdioServerParameters(**entry)) as client:
            return await tour(client, head)

    everything = json.dumps([anyio.run(run), owner.run("audit")])

    hidden = [*PLANTED, "zq7_hidden", "vault.py", "tests@example.invalid", str(shop.path), str(cli.home), "internal"]
    assert [each for each in hidden if each in everything] == []
    assert "Checked with [redacted]" in everything
