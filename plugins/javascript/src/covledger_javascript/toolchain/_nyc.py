"""What the tests need of nyc, which is not run around them: the modules that it loads first, such as a compiler."""

import re

from ._packages import manifest
from ._script import Script

# In JSON, YAML or JavaScript.
_REQUIRES = re.compile(r"""\brequire["']?\s*:\s*(\[[^\]]*\]|(?:\s*-\s+\S+)+|[^\s,}]+)""")


def required_by_nyc(script: Script) -> list[str]:
    """As Node's flags."""
    if not script.wrapper or script.wrapper[0] != "nyc":
        return []
    flags = [word.partition("=")[::2] for word in script.wrapper[1:]]
    names = [value for flag, value in flags if flag in ("-i", "--require")]
    files = [script.folder / value for flag, value in flags if flag == "--nycrc-path"]
    files = files or [*sorted(script.folder.glob(".nycrc*")), *sorted(script.folder.glob("nyc.config.*"))]
    texts = [file.read_text("utf-8", errors="replace") for file in files[:1] if file.is_file()]
    if not names and (found := _REQUIRES.search("\n".join([*texts, str(manifest(script.folder).get("nyc"))]))):
        names = re.findall(r"[\w@.][\w@./-]*", found[1])
    return [f"--require={name}" for name in names]
