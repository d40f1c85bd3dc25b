import base64
import textwrap

import pytest

from covledger_evidence_api import Annotation, Evidence

HEAD = {"kind": "revision", "revision": "HEAD"}


class Story:
    """A scripted history, one day to a commit, and its index."""

    def __init__(self, host):
        self.host, self.repo, self.day = host, host.repo, 0
        self.evidence = host.context().service(Evidence)

    def commit(self, message, files=None, author="Ada <ada@example.com>", tag=None):
        for path, text in (files or {}).items():
            if text is None:
                (self.repo.path / path).unlink()
            else:
                self.repo.write(path, textwrap.dedent(text).lstrip("\n") if isinstance(text, str) else text)
        self.day += 1
        self.repo.git("add", "--all")
        arguments = "--quiet", "--allow-empty", f"--author={author}", f"--message={message}"
        self.repo.git("commit", *arguments, date=f"{1704067200 + self.day * 86400} +0000")
        if tag:
            self.repo.git("tag", tag)
        return self.repo.git("rev-parse", "HEAD")

    def index(self, **depth):
        self.evidence.index(self.host.context(), **depth)

    def envelope(self, tool, **arguments):
        return self.evidence.ask(self.host.context(), f"history_{tool}", {"limit": 25} | arguments)

    def ask(self, tool, **arguments):
        return self.envelope(tool, **arguments)["data"]["data"]

    def lineage(self, entity, revision="HEAD"):
        return self.ask("lineage", entity=entity, reference=HEAD | {"revision": revision})

    def facets(self, entity, revision="HEAD"):
        answer = self.ask("explain", entity=entity, reference=HEAD | {"revision": revision})
        return answer | {each["name"]: each for each in answer["facets"]}

    def read(self, uri):
        kind, id = uri.split("/")[-2:]
        return self.evidence.read(self.host.context(), kind, base64.urlsafe_b64decode(id + "==").decode())

    def annotate(self, number, body, decision="note", **about):
        note = Annotation(f"annotation:{number:016x}", "Grace", body, decision, "2025-01-01T00:00:00Z", **about)
        self.evidence.annotate(self.host.context(), note)
        return note.id


@pytest.fixture
def make_story(make_host):
    return lambda repo: Story(make_host(repo))


@pytest.fixture
def story(make_story, repo):
    return make_story(repo)
