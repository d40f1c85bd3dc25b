"""covledger's host. Plugins import `covledger.api`, and their tests `covledger.testing`."""

import os
import sys

__version__ = "0.2.0"
VERSION = __version__

# Last on the path, so that a standard plugin's own wheel takes the place of the bundled copy while it is installed.
_BUNDLED = os.path.join(__path__[0], "standard-plugins")  # noqa: PTH118 (pathlib is slow to import)
if _BUNDLED not in sys.path and os.path.isdir(_BUNDLED):  # noqa: PTH112
    sys.path.append(_BUNDLED)
