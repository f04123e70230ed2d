"""Compile loops with numba. Import this only from modules that are themselves imported late."""

from collections.abc import Callable
from typing import Any

from numba import njit

# These let loops use vector instructions, while NaN and infinities keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, keeping the result on disk if any cache folder is writable."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return njit(**_OPTIONS)(function)
