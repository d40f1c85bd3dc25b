"""Recognising a report without loading its parser."""

import re

from covledger.api import xml_root

# Other tools call their root element `report` too.
_MARK = re.compile(rb"//JACOCO//|<(?:sessioninfo|group|package|counter)[\s/>]|<report\b[^<>]*(?:/>|>\s*(?:</report|$))")


def detect(head: bytes) -> bool:
    root = xml_root(head)
    return root is not None and root[0] == "report" and bool(_MARK.search(head))
