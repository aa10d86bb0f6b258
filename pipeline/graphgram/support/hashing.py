"""Content hashes that are the same on every machine and in every process."""

import json
from hashlib import blake2b
from numbers import Integral, Real

import numpy as np

_INT64 = np.iinfo(np.int64)


def digest(*parts: object) -> str:
    """Return a 128-bit key for JSON-like values, in hexadecimal."""
    return digest_bytes(json.dumps(parts, sort_keys=True).encode())


def digest_bytes(data: bytes) -> str:
    """Return a 128-bit key for bytes, in hexadecimal."""
    return blake2b(data, digest_size=16).hexdigest()


def label_code(label: object) -> int:
    """Return the 64-bit integer that stands for a label, so that no vocabulary is needed.

    Whole numbers stand for themselves, whether written 3 or 3.0. Anything else is hashed.
    """
    plain = _plain(label)
    if isinstance(plain, int) and _INT64.min <= plain <= _INT64.max:
        return plain
    return int.from_bytes(bytes.fromhex(digest(plain))[:8], "little", signed=True)


def _plain(label: object) -> object:
    """Return a label as JSON can hold it, in one form for all the ways of writing it."""
    if hasattr(label, "tolist"):  # NumPy and torch values have this method.
        return _plain(label.tolist())
    if isinstance(label, tuple | list):
        return _plain(label[0]) if len(label) == 1 else [_plain(part) for part in label]
    if isinstance(label, Integral):
        return int(label)
    if isinstance(label, Real):
        return int(float(label)) if float(label).is_integer() else float(label)
    return str(label)
