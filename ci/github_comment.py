"""The step of action.yml that keeps one comment on a pull request up to date."""

import json
import os
import urllib.request
from itertools import count
from pathlib import Path
from typing import Any

_PAGE = 100


def _call(method: str, path: str, body: str | None = None) -> Any:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}"
    headers = {"Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}", "Accept": "application/vnd.github+json"}
    data = None if body is None else json.dumps({"body": body}).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), timeout=30) as response:
        return json.load(response)


def _own_comment(number: str, mark: str) -> int | None:
    """Anyone can write the mark, so the author must be a bot, or have the right to write here."""
    for page in count(1):
        comments = _call("GET", f"{number}/comments?per_page={_PAGE}&page={page}")
        for each in comments:
            is_trusted = each["user"]["type"] == "Bot" or each.get("author_association") in ("OWNER", "MEMBER")
            if is_trusted and each["body"].startswith(mark):
                return int(each["id"])
        if len(comments) < _PAGE:
            break
    return None


def main() -> None:
    number, mark = os.environ["PULL_REQUEST"], f"<!-- covledger {os.environ.get('GITHUB_JOB', '')} -->\n"
    body = mark + Path(os.environ["MARKDOWN"]).read_text("utf-8")
    try:
        if known := _own_comment(number, mark):
            _call("PATCH", f"comments/{known}", body)
        else:
            _call("POST", f"{number}/comments", body)
    except OSError as error:
        # A fork's token cannot write, and that says nothing of its change.
        print(f"::warning title=covledger::The comment was not written ({error}). The job's summary has the answer.")


if __name__ == "__main__":
    main()
