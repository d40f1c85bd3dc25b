"""Where each MCP client keeps its servers and its hooks, and how it writes them."""

from typing import Literal

from attrs import frozen

Name = Literal["claude", "cursor", "codex", "vscode"]
WORKSPACE = "${workspaceFolder}"


@frozen
class Format:
    file: str
    """In the project."""
    table: str
    hooks_file: str
    typed: bool = False
    """Whether an entry names its transport."""
    headers: str = "headers"
    project: str = WORKSPACE
    """How the file says "the folder that is open"."""
    events: tuple[str, str] = ("SessionStart", "Stop")
    groups_hooks: bool = False
    """Each hook is in a group, which could have a matcher."""


FORMATS: dict[str, Format] = {
    "claude": Format(
        ".mcp.json",
        "mcpServers",
        ".claude/settings.json",
        typed=True,
        project="${CLAUDE_PROJECT_DIR:-.}",
        groups_hooks=True,
    ),
    "cursor": Format(".cursor/mcp.json", "mcpServers", ".cursor/hooks.json", events=("sessionStart", "stop")),
    "codex": Format(
        ".codex/config.toml", "mcp_servers", ".codex/hooks.json", headers="http_headers", project=".", groups_hooks=True
    ),
    "vscode": Format(".vscode/mcp.json", "servers", ".github/hooks/covledger.json", typed=True),
}
