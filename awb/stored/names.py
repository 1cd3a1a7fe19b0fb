"""Names that users give to profiles and scenes. They stay text, and never become paths."""

import unicodedata

from firmware_bridge.errors import InputError

MAX_NAME_LENGTH = 100
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"  # Hangul fillers, and the empty Braille cell


def checked_name(name: str, what: str) -> str:
    """The name with its spacing tidied. `what` is "profile" or "scene"."""
    name = " ".join(name.split())
    kinds = {unicodedata.category(c) for c in name if c not in _BLANK_LETTERS}
    if len(name) > MAX_NAME_LENGTH or kinds & {"Cc", "Cs"} or not any(kind[0] in "LNPS" for kind in kinds):
        raise InputError(
            f"a {what}'s name must be 1 to {MAX_NAME_LENGTH} characters of text that can be seen: choose another"
        )
    return name


def name_key(name: str) -> str:
    """Names are the same whatever their letter case, spacing or way of writing accents."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def replaced_in_words(name: str) -> str:
    return f"profile {name!r} was replaced; awb profiles --restore brings the old one back"
