"""What weights cannot reveal: a changed likelihood, or a prior that goes where the old did not."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from posteriors.complete import CompleteModel, Parameters
from posteriors.errors import InputError, listing
from posteriors.simulators.target import size_of, take

_PROBES = 5
_PRIOR_DRAWS = 500


def require_same_likelihood(old: CompleteModel, new: CompleteModel, batch: Parameters) -> None:
    """Refuse a new model that differs from the old in more than its prior."""
    shapes = [{name: each.shape for name, each in m.supports().items()} for m in (old, new)]
    probe = take(batch, np.linspace(0, size_of(batch) - 1, _PROBES).astype(int))
    if shapes[0] != shapes[1] or not np.allclose(
        old.log_likelihood(probe), new.log_likelihood(probe), rtol=1e-9, atol=1e-9
    ):
        raise InputError(
            "the new model has other parameters or another likelihood, and only the prior may "
            "change; fit it, and compare the fits with pool"
        )


def require_narrower(old: Any, new: Any, batch: Parameters) -> None:
    """Refuse a new prior that allows values that the old one ruled out, where that can be seen."""
    before, after = _ranges(old), _ranges(new)
    wider = [
        name
        for name in before.keys() & after.keys()
        if np.any(after[name][0] < before[name][0]) or np.any(after[name][1] > before[name][1])
    ]
    if wider or (isinstance(new, CompleteModel) and _strays(old, new, batch)):
        raise InputError(
            f"the new prior allows values of {listing(wider) or 'the parameters'} that the old one "
            "ruled out, so no draw stands for them; fit the model again under the new prior"
        )


def _ranges(prior: Any) -> dict[str, tuple[Any, Any]]:
    if isinstance(prior, CompleteModel):
        supports: Any = prior.supports().items()
        return {name: (s.lower, s.upper) for name, s in supports if hasattr(s, "lower")}
    if isinstance(prior, Mapping):
        return {name: each.support() for name, each in prior.items() if hasattr(each, "support")}
    return {}


def _strays(old: Any, new: CompleteModel, batch: Parameters) -> bool:
    """Whether draws from the new prior break the old one's constraints, or its exact zeros.

    A prior that selects terms and one that does not have densities on different measures, so their
    ratio means nothing.
    """
    if (drawn := _simulated(new)) is None:
        return False
    before = _simulated(old) or batch
    for name in drawn.keys() & batch.keys():
        if (batch[name] % 1).any():
            was, now = ((each[name] == 0).any(axis=0) for each in (before, drawn))
            dropped = ((batch[name] == 0) & ~now).reshape(size_of(batch), -1).any(axis=1)
            if np.any(now & ~was) or (dropped.any() and _allows(new, take(batch, dropped))):
                return True
    return isinstance(old, CompleteModel) and bool(np.isneginf(old.log_prior(drawn)).any())


def _allows(model: CompleteModel, batch: Parameters) -> bool:
    return bool(np.isfinite(model.log_prior(batch)).any())


def _simulated(prior: Any) -> Parameters | None:
    """Draws from a model's prior, unless it is improper or cannot be simulated."""
    if isinstance(prior, CompleteModel):
        with suppress(InputError):
            return prior.simulate_prior(_PRIOR_DRAWS, np.random.default_rng(0))
    return None
