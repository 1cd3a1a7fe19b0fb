"""Seeded damage to a file, for the property that a reader either reads it or names the fault in one line."""

import numpy as np

from firmware_bridge.errors import InputError


def mutations(data, count, *, within=None, pieces=(b"\0", b"\xff\xff\xff\xff", b"\x7f"), seed=0):
    """Copies of `data` with a few places in its first `within` bytes overwritten, by noise or by `pieces`."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        damaged = bytearray(data)
        for at in random.integers(min(within or len(data), len(data)), size=random.integers(1, 4)):
            piece = random.bytes(1) if random.random() < 0.4 else pieces[random.integers(len(pieces))]
            damaged[at : at + len(piece)] = piece
        yield bytes(damaged)


def outcomes(path, versions, read):
    """What `read` gives for each version that it accepts. Any refusal must be a one-line InputError."""
    accepted, refusals = [], []
    for version in versions:
        path.unlink(missing_ok=True)  # the last version may still be mapped
        path.write_bytes(version)
        try:
            accepted.append(read(path))
        except InputError as error:
            refusals.append(str(error))
    assert not [refusal for refusal in refusals if "\n" in refusal]
    return accepted
