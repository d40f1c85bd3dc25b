"""covledger's host. Plugins import `covledger.api`, and their tests `covledger.testing`."""

__version__ = "0.1.0"
VERSION = __version__
