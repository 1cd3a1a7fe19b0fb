"""How large a picture may be."""

from pathlib import Path

from firmware_bridge.errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_PIXELS = 160_000_000


def check_pixel_count(path: Path, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels: use a smaller copy")
