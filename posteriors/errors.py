"""The errors that bayesdecide raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot give a right answer. The message names the cause and the remedy."""


class UnknownNameError(InputError, KeyError):
    """A variable, column or label was asked for by a name that does not exist."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put the sentence in quotes


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def match_name(name: str, names: Iterable[str], kind: str = "variable") -> str:
    """Find `name` exactly, or else its only match ignoring case and outer spaces.

    >>> match_name(" Demand", ["demand", "price"])
    'demand'
    """
    known = list(names)
    if name in known:
        return name
    loose = [other for other in known if other.strip().casefold() == name.strip().casefold()]
    if len(loose) == 1:
        return loose[0]
    if loose:
        raise UnknownNameError(
            f"{name!r} could be the {kind} {' or '.join(map(repr, loose))}; type one exactly"
        )
    nearest = get_close_matches(name, known, n=5, cutoff=0.5)
    hint = f"the nearest are {listing(nearest)}" if nearest else f"choose from {listing(known)}"
    raise UnknownNameError(f"there is no {kind} {name!r}; {hint}")


def require_probability(name: str, value: float) -> None:
    """Refuse a value that is not strictly between 0 and 1, allowing for a percentage by mistake."""
    if not 0 < value < 1:
        hint = f"; for {value:g}% pass {value / 100:g}" if 1 < value < 100 else ""
        raise InputError(f"{name} must lie between 0 and 1, got {value:g}{hint}")
