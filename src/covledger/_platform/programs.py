"""How this program is started."""

import os
import sys
from pathlib import Path


def own_command() -> tuple[str, ...]:
    """What starts this same covledger from any folder. Links are kept, since a virtualenv is made of them."""
    script = Path(sys.argv[0]).absolute()
    if script.name == "covledger" and script.is_file() and os.access(script, os.X_OK):
        return (str(script),)
    return sys.executable, *["-S"] * sys.flags.no_site, "-P", "-m", "covledger"
