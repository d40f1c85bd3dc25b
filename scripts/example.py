"""Install covledger into .venv, and run `covledger demo`."""

import subprocess
import sys

from environment import BIN, activated, install

if __name__ == "__main__":
    install(development=False)
    sys.exit(subprocess.call([BIN / "covledger", "demo", *sys.argv[1:]], env=activated()))
