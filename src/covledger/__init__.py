"""covledger's host. Plugins import `covledger.api`, and their tests `covledger.testing`."""

__version__ = "0.2.0"
VERSION = __version__
