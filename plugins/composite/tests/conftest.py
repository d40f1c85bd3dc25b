import hashlib
import json

import pytest

TEXT = "".join(f"line {n}\n" for n in range(1, 7))
HASH = hashlib.sha256(TEXT.encode()).hexdigest()


class Shop:
    """A repository whose command copies the reports that a test has prepared."""

    text, hash = TEXT, HASH

    def __init__(self, repo, host):
        self.repo, self.host = repo, host
        repo.commit({".gitignore": "out/\nnext/\ngen/\n", "a.py": TEXT, "b.py": TEXT, "c.wgsl": TEXT})
        self.head = repo.git("rev-parse", "HEAD")

    def entry(self, path, variants=("cpython",), regions=(1, 2, 3, 4), **more):
        return {
            "logical_source_id": f"id:{path}",
            "path": path,
            "package": "shop",
            "language": "python",
            "role": "production",
            "source_hash": HASH,
            "variants": list(variants),
            "expected_formats": [],
            "regions": list(regions),
        } | more

    def document(self, *entries, **more):
        top = {"format": "coverage-mcp-inventory-v1", "mapping_version": "1", "source_revision": self.head}
        return top | {"entries": list(entries)} | more

    def inventory(self, *entries, **more):
        self.repo.write("inventory.json", json.dumps(self.document(*entries, **more)))

    def register(self, command="true", artifacts=None, **variants):
        artifacts = artifacts or {
            name: {
                "path": f"out/{name}",
                "required": True,
                "composite": {"component_id": "python", "package_variant": name, "inventory_artifact": "inventory.json"}
                | more,
            }
            for name, more in (variants or {"cpython": {}}).items()
        }
        approval = {"human_approved": True, "approved_by": "me", "approval_note": "yes"}
        text = f"mkdir -p out next; find next -type f -exec mv {{}} out ';'; {command}"
        return self.host.call("register_test_command", name="all", command=text, artifact_paths=artifacts, **approval)

    def run(self, base=None, **reports):
        for name, report in reports.items():
            if isinstance(report, str):
                self.repo.write(f"next/{name}", report)
            else:
                self.repo.lcov({path: dict(enumerate(hits, 1)) for path, hits in report.items()}, f"next/{name}")
        case = {"execution": {"mode": "incremental"}, "baseline": {"kind": "explicit", "composite_snapshot_id": base}}
        reply = self.host.reply(
            "run_test", command_ref="all", wait=True, reuse_if_unchanged=False, **(case if base else {})
        )
        assert not (reply.envelope["page"] or {}).get("dropped_fields")
        return reply.envelope["data"]

    def composite(self, **reports):
        return self.run(**reports)["composite"]

    def review(self, task, id, base=None, **more):
        baseline = {"kind": "explicit", "composite_snapshot_id": base} if base else None
        return self.host.call(
            "coverage_review", task=task, measurement={"composite_snapshot_id": id}, baseline=baseline, **more
        )


@pytest.fixture
def shop(repo, make_host):
    return Shop(repo, make_host(repo))
