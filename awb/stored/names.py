"""Names that users give to profiles and scenes. They stay text, and never become paths."""

import unicodedata

from firmware_bridge.errors import InputError

MAX_NAME_LENGTH = 100


def checked_name(name: str, what: str) -> str:
    """The name with its spacing tidied. `what` is "profile" or "scene"."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InputError(f"a {what}'s name must be 1 to {MAX_NAME_LENGTH} characters of text: choose another")
    return name


def name_key(name: str) -> str:
    """Names are the same whatever their letter case, spacing or way of writing accents."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def replaced_in_words(name: str) -> str:
    return f"profile {name!r} was replaced; awb profiles --restore brings the old one back"
