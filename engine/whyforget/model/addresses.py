"""Addresses as they may be shown."""

import re

_PARAMETER = re.compile(r"(?<=[?&\s])(ssl)?password\s*=.*?(&(?=\w+=)|$)", re.IGNORECASE | re.DOTALL)
_AFTER_USER = re.compile(r"^([\w+.-]+:/+[^:/?]*):.*@", re.DOTALL)


def without_password(address: str) -> str:
    """Also where the password holds characters that should have been encoded."""
    shown, found = _PARAMETER.subn("", address)
    return _AFTER_USER.sub(r"\1@", shown.rstrip("?& ") if found else shown)
