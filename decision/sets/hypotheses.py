"""Accept or reject a hypothesis by its posterior odds and the costs of the two errors."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtr

from decision.comparison.estimate import Classical, classical_estimate, full_name
from decision.losses.base import require_positive
from decision.plain import plain
from posteriors import Draws, Estimate, Fit, InputError
from posteriors.errors import listing, require_probability
from posteriors.models.conjugate.base import OneParameter


@dataclass(frozen=True, eq=False)
class HypothesisTest:
    """The verdict on a null hypothesis. `hypothesis_test` makes these.

    Attributes
    ----------
    probability
        The posterior probability of the null.
    threshold
        The null is rejected if that is below this.
    settled
        Whether simulation error is too small to have changed the verdict.
    p_value
        That of the classical test of the same null, if there is a classical estimate.
    """

    null: str
    probability: Estimate
    false_rejection: float
    false_acceptance: float
    threshold: float
    settled: bool
    p_value: float | None

    @property
    def reject(self) -> bool:
        """Whether rejecting has the lower expected loss."""
        return bool(self.probability.value < self.threshold)

    @property
    def odds(self) -> float:
        """The posterior odds of the null."""
        chance = self.probability.value
        return chance / (1 - chance) if chance < 1 else math.inf

    @property
    def risk(self) -> Estimate:
        """The expected loss of the verdict."""
        if self.reject:
            return self.probability * self.false_rejection
        return (1 - self.probability) * self.false_acceptance

    @property
    def notes(self) -> tuple[str, ...]:
        """Doubts first, then anything else that a reader should know."""
        close = ("The draws do not settle the verdict. Take more.",) * (not self.settled)
        return (self.probability.doubts or close) + self.probability.notes

    def to_dict(self) -> dict[str, Any]:
        """The test as plain values that strict JSON can hold."""
        return plain(
            vars(self) | {n: getattr(self, n) for n in ("reject", "odds", "risk", "notes")}
        )

    def __repr__(self) -> str:
        costs = f"error costs of {self.false_rejection:g} to {self.false_acceptance:g}"
        facts = {
            "Posterior probability": repr(self.probability).splitlines()[0],
            "Rejected below": f"{self.threshold:.4g}, from {costs}",
            "Risk": repr(self.risk).splitlines()[0],
            "Classical p-value": "none" if self.p_value is None else f"{self.p_value:.3g}",
        }
        lines = [f"{'Reject' if self.reject else 'Accept'} {self.null}"]
        lines += [f"  {name:<22} {text}" for name, text in facts.items()]
        lines += [textwrap.fill(f"Note: {n}", 100, subsequent_indent="  ") for n in self.notes]
        return "\n".join(lines)


def hypothesis_test(
    posterior: Any,
    name: str | None = None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    equal: float | None = None,
    false_rejection: float = 19,
    false_acceptance: float = 1,
    prior_probability: float | None = None,
) -> HypothesisTest:
    """Reject a null if its posterior odds are below ``false_acceptance / false_rejection``.

    Parameters
    ----------
    posterior
        A fit or a one-parameter conjugate model, which also give the p-value, or any draws. Draws
        of true and false, such as ``draws["a"] > draws["b"]``, state the null themselves.
    name
        The parameter or term, if there are several.
    at_least, at_most
        The null: one of these, or both for a range.
    equal
        A point null. Either the posterior gives that value a probability, as a selection prior
        does, or the model is a one-parameter conjugate family whose prior is the alternative's.
    false_rejection, false_acceptance
        What each error costs. The defaults reject below a probability of 0.05.
    prior_probability
        That of a point null in a conjugate family; a half by default.

    Examples
    --------
    >>> from posteriors import BetaBinomial
    >>> test = hypothesis_test(BetaBinomial(9, 10), at_most=0.5)
    >>> test.reject, round(test.probability.value, 4), round(test.p_value, 4)
    (True, 0.0059, 0.0107)
    """
    rejecting = float(require_positive("false_rejection", false_rejection))
    accepting = float(require_positive("false_acceptance", false_acceptance))
    if isinstance(posterior, OneParameter):  # answered exactly, whatever the draws
        posterior = posterior.sample(10, 1, rng=0)
    draws = _one(Draws(posterior), name)
    name, values = draws.names[0], draws.variable.numbers(draws.names[0]).ravel()
    model = posterior.model if isinstance(posterior, Fit) else None
    if prior_probability is not None and (equal is None or not isinstance(model, OneParameter)):
        raise InputError("prior_probability is for equal= in a conjugate family; leave it out")
    if (at_least, at_most, equal) == (None, None, None) and draws.values.dtype == bool:
        null, low, high = "the null", 1.0, 1.0
    else:
        null, low, high = _null(name, at_least, at_most, equal)

    threshold = accepting / (accepting + rejecting)
    if isinstance(model, OneParameter):
        chance, error = Estimate(_exact(model, low, high, prior_probability), 0.0), 0.0
    else:
        holds = (low <= values) & (values <= high)
        if equal is not None and not (holds.any() or _is_atom(equal, Draws(posterior), draws)):
            raise InputError(
                f"the posterior gives {null} no probability, as any continuous one would; test a "
                "range with at_least= and at_most=, or fit both models and use choose_model"
            )
        chance = draws.sampling.estimate(holds, fewest=0)
        least = math.sqrt(threshold * (1 - threshold) / draws.sampling.weighted_size)
        error = 0.0 if draws.sampling.exact else max(chance.nse, least)
    settled = not abs(chance.value - threshold) < 2 * error
    p_value = None if model is None else _p_value(posterior, name, low, high)
    return HypothesisTest(null, chance, rejecting, accepting, threshold, settled, p_value)


def _one(draws: Draws, name: str | None) -> Draws:
    if name is not None:
        draws = draws[full_name(name, draws)]
    if draws.variable.axes.size > 1:
        raise InputError(f"name the one to test among {listing(draws.variable.axes.labels())}")
    return draws


def _is_atom(value: float, everything: Draws, draws: Draws) -> bool:
    """Whether a value that no draw took could still have had a probability."""
    selected = value == 0 and "included" in everything and draws.names[0].startswith("coef[")
    return selected or draws.sampling.exact or draws.values.dtype.kind in "biu"


def _null(name: str, at_least: Any, at_most: Any, equal: Any) -> tuple[str, float, float]:
    if (equal is None) == (at_least is None and at_most is None):
        raise InputError("state the null with at_least=, at_most=, both, or else equal=")
    if equal is not None:
        at_least = at_most = equal
    low = -math.inf if at_least is None else float(at_least)
    high = math.inf if at_most is None else float(at_most)
    if not (low < high or (low == high and equal is not None)):
        raise InputError(f"at_least must be a number below at_most, got {low:g} and {high:g}")
    if low == high or high == math.inf:
        return f"{name} {'=' if low == high else '>='} {low:g}", low, high
    return f"{low:g} <= " * (low > -math.inf) + f"{name} <= {high:g}", low, high


def _exact(model: OneParameter, low: float, high: float, prior: float | None) -> float:
    if low < high:
        distribution = model.posterior.to_scipy()
        if high == math.inf:
            return float(distribution.sf(low))
        return float(distribution.cdf(high) - distribution.cdf(low))
    if model.prior_kind() != "chosen":
        raise InputError(
            "the odds of a point null depend on how wide the prior is, so state a proper one"
        )
    require_probability("prior_probability", prior := 0.5 if prior is None else prior)
    with np.errstate(all="ignore"):
        at_null = model.log_likelihood({model.parameter: np.array([low])})[0]
    if not model.support.lower[0] <= low <= model.support.upper[0] or np.isnan(at_null):
        raise InputError(f"the {model.parameter} cannot be {low:g}")
    return float(expit(logit(prior) + at_null - model.exact_log_evidence()))


def _p_value(fit: Fit, name: str, low: float, high: float) -> float | None:
    """One-sided for a bound; for a point or a range, twice the smaller of the two sides."""
    try:
        estimate = classical_estimate(fit.model, fit)
    except InputError:
        return None
    if name not in estimate.values or np.isnan(estimate.values[name]):
        return None
    bounds = [(end, side) for end, side in ((high, 0), (low, 1)) if math.isfinite(end)]
    sides = np.array([_one_sided(estimate, name, *each) for each in bounds])
    return None if np.isnan(sides).any() else min(len(sides) * float(sides.min(initial=1)), 1.0)


def _one_sided(estimate: Classical, name: str, bound: float, side: int) -> float:
    """The tail left by the confidence interval whose end on this `side` is `bound`."""
    sign = 1 - 2 * side
    if name not in estimate.exact:
        at = estimate.values.index.get_loc(name)
        dof = np.broadcast_to(estimate.dof, len(estimate.values))[at]
        return stdtr(dof, sign * (bound - estimate.values[name]) / math.sqrt(estimate.cov[at, at]))
    low, high = -36.0, 36.0
    for _ in range(45):
        odds = (low + high) / 2
        end = estimate.exact[name](1 - 2 * expit(odds))[side]
        low, high = (low, odds) if sign * (end - bound) > 0 else (odds, high)
    return expit(low)
