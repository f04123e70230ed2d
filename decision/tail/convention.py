"""How losses, returns and log returns each become a loss, and which levels make sense."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from posteriors import InputError
from posteriors.errors import require_probability


@dataclass(frozen=True)
class Convention:
    """A loss is ``scale * sign * w``, or ``scale * (1 - exp(w))`` if `compounded`."""

    name: str
    scale: float = 1.0
    compounded: bool = False

    @property
    def sign(self) -> int:
        """1 if large values are the bad ones, and -1 if small values are."""
        return 1 if self.name == "losses" else -1

    def loss(self, w: Any) -> Any:
        """The loss in each outcome."""
        return self.scale * (0 - np.expm1(w) if self.compounded else 0 + self.sign * w)

    def slope(self, w: float) -> float:
        """The size of the loss's derivative."""
        return self.scale * (math.exp(w) if self.compounded else 1)

    def like_prices(self, w: Any) -> bool:
        """Whether supposed returns are all so high that they must be prices, or gross returns."""
        return bool(self.sign < 0 and np.min(w) > 0 and np.median(w) > 0.5)


def read_convention(
    losses: Any, returns: Any, log_returns: Any, value: float | None
) -> tuple[Any, Convention]:
    """The one argument that was given, and how it becomes a loss."""
    every = {"losses": losses, "returns": returns, "log_returns": log_returns}
    names = [name for name, given in every.items() if given is not None]
    if len(names) != 1:
        raise InputError(
            "pass exactly one of losses=, returns= and log_returns=, so that the bad side is "
            f"known; got {' and '.join(names) or 'none'}"
        )
    (name,) = names
    if value is None:
        return every[name], Convention(name)
    if not isinstance(value, Real) or not 0 < value < math.inf:
        raise InputError(
            f"value must be a positive amount of money, got {value!r}; for a short position or "
            "several holdings, work out the loss in each draw and pass losses="
        )
    return every[name], Convention(name, float(value), name == "log_returns")


def require_level(level: float) -> None:
    """Refuse a level that is a percentage, or the probability of the tail."""
    if not isinstance(level, Real):
        raise InputError(f"level must be one number, such as 0.95, got {level!r}")
    require_probability("level", level)
    if level < 0.5:
        raise InputError(
            f"level is the probability of staying within the limit, got {level:g}; for the worst "
            f"{100 * level:g}% pass {1 - level:g}"
        )
