"""A model's posterior kernel on free coordinates, prepared for integration."""

from dataclasses import dataclass, replace

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import CompleteModel, Parameters
from posteriors.errors import InputError
from posteriors.evidence.labels import Labels, find_labels
from posteriors.simulators.target import Target, size_of, take
from posteriors.simulators.walkers import Source
from posteriors.supports import Real


@dataclass(frozen=True, eq=False)
class Integrand:
    """A kernel, with every density summed over the orders of any interchangeable components.

    Attributes
    ----------
    prior
        The only factor of `target` that depends on the order.
    columns
        Which coordinates are integrated over; the rest are held at zero.
    """

    target: Target
    prior: Target
    labels: Labels
    columns: Array

    @classmethod
    def of(cls, model: CompleteModel, batch: Parameters) -> Integrand:
        """The posterior kernel of a model, given some of its posterior draws."""
        target = replace(Target.of(model), strict=False)
        probe = take(batch, np.linspace(0, size_of(batch) - 1, 3).astype(int))
        # Coefficients that a selection prior has set to zero only look interchangeable.
        candidates = {
            name: support
            for name, support in model.supports().items()
            if not (isinstance(support, Real) and batch[name].dtype.kind == "f")
            or batch[name].all()
        }
        labels = find_labels(model.log_likelihood, candidates, probe)
        prior = replace(target, log_density=model.log_prior)
        return cls(target, prior, labels, np.ones(target.transform.size, bool))

    @classmethod
    def plain(cls, target: Target) -> Integrand:
        """Any density, as it stands."""
        target = replace(target, strict=False)
        return cls(target, target, Labels(), np.ones(target.transform.size, bool))

    def coordinates(self, batch: Parameters, rng: np.random.Generator) -> Array:
        """The draws' coordinates, with any components in the order that gathers them closest."""

        def spread(points: Array) -> float:
            inside = np.isfinite(points).all()
            return np.linalg.slogdet(np.atleast_2d(np.cov(points.T)))[1] if inside else np.inf

        options = [self.target.coordinates(each, rng) for each in self.labels.sortings(batch)]
        if self.labels.names and self.target.transform.beyond(options[0]).any(axis=1).mean() > 1e-3:
            raise InputError(
                "some draws lie within rounding of a bound, where interchangeable components "
                "cannot be told apart; declare those parameters as logs or log odds"
            )
        return min(options, key=spread) if len(options) > 1 else options[0]

    def log_ratio(self, points: Array, source: Source) -> Array:
        """The log of the kernel over the source's density; -inf where a wild point overflows."""
        free = self._filled(points)
        with np.errstate(all="ignore"):
            ratios = self._log_kernel(free) - self._log_source(free, source)
        return np.where(np.isnan(ratios), -np.inf, ratios)

    def _filled(self, points: Array) -> Array:
        free = np.zeros((len(points), len(self.columns)))
        free[:, self.columns] = points
        return free

    def _log_kernel(self, free: Array) -> Array:
        if not self.labels.names:
            return self.target(free)
        batch, log_jacobian = self.target.transform.constrain(free)
        orders = list(self.labels.every_order(batch))
        priors = np.array([self.prior.at(each) for each in orders])
        # The likelihood is the same in every order, so it is asked once, where the prior allows.
        best, kernel = priors.argmax(axis=0), np.full(len(free), -np.inf)
        for position, each in enumerate(orders):
            if (rows := (best == position) & (priors[position] > -np.inf)).any():
                others = np.logaddexp.reduce(priors[:, rows] - priors[position, rows])
                kernel[rows] = self.target.at(take(each, rows)) + others + log_jacobian[rows]
        return kernel

    def _log_source(self, free: Array, source: Source) -> Array:
        transform, total = self.target.transform, source.log_density(free[:, self.columns])
        batch, own_jacobian = transform.constrain(free)
        for each in list(self.labels.every_order(batch))[1:]:
            other = transform.unconstrain(each)
            rows = np.isfinite(other).all(axis=1)
            if rows.any():
                density = source.log_density(other[rows][:, self.columns])
                density += own_jacobian[rows] - transform.constrain(other[rows])[1]
                total[rows] = np.logaddexp(total[rows], density)
        return total
