"""Keeps users' text from acting on a terminal."""

import re

# Control codes other than a new line, and the marks that reverse the direction of text.
_ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)
