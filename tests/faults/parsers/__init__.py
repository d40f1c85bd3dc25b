"""The table of the parsers to fuzz."""

from . import files, requests, running, sources
from .table import CORPUS, TARGETS, Target

FORMATS = files.FORMATS
__all__ = ["CORPUS", "FORMATS", "TARGETS", "Target", "files", "requests", "running", "sources"]
