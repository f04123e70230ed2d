"""Maximum likelihood for any complete model, by statsmodels on the model's own likelihood."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from statsmodels.base.model import GenericLikelihoodModel

from decision.comparison.estimate import ON_EDGE, Classical
from posteriors import CompleteModel, Fit, InputError
from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.supports import Transform, Whole

METHOD = "maximum likelihood"
NOT_CONVERGED = "did not converge"
NO_MAXIMUM = "does not exist: the likelihood has no peak in it"

_MOST_PARAMETERS = 150
_CANDIDATES = 64  # draws among which to look for a start
_ROUNDS = 3
_FAR = 4.0  # posterior standard deviations


@dataclass(frozen=True, eq=False)
class Surface:
    """A log likelihood in coordinates z, which stand for the free ones ``centre + z @ axes``."""

    model: CompleteModel
    transform: Transform
    centre: Array
    axes: Array

    def batch(self, z: Array) -> Parameters:
        """The parameters at each row of `z`."""
        return self.transform.constrain(self.centre + z @ self.axes)[0]

    def __call__(self, z: Array) -> Array:
        heights = self.model.log_likelihood(self.batch(z))
        return np.where(np.isfinite(heights), heights, -1e300)

    def slope(self, z: Array) -> Array:
        """The gradient, by central differences in one batch."""
        steps = 1e-3 * np.eye(len(z))
        up, down = np.split(self(z + np.vstack([steps, -steps])), 2)
        return (up - down) / 2e-3

    def information(self) -> Array:
        """Minus the Hessian at the centre."""
        size, step = len(self.axes), 0.02
        first, second = np.triu_indices(size)
        moves = step * (np.eye(size)[first] + np.eye(size)[second]) / 2
        heights = self(np.vstack([moves, -moves, np.zeros(size)]))
        along = np.zeros((size, size))
        bends = 2 * heights[-1] - heights[:-1].reshape(2, -1).sum(axis=0)
        along[first, second] = along[second, first] = bends / step**2
        return 2 * along - np.add.outer(along.diagonal(), along.diagonal()) / 2

    def moved(self, z: Array) -> Surface:
        """The same surface measured from `z`."""
        return replace(self, centre=self.centre + z @ self.axes)


class _Climb(GenericLikelihoodModel):
    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        super().__init__(np.zeros(1), np.ones((1, len(surface.axes))), hasconst=False)

    def loglike(self, params: Array) -> float:
        return float(self.surface(params[None])[0])

    def score(self, params: Array) -> Array:
        return self.surface.slope(params)

    def peak(self) -> Array:
        with warnings.catch_warnings(action="ignore"):  # convergence is judged afterwards
            start = np.zeros(len(self.surface.axes))
            options = {"maxiter": 100 + 10 * len(start), "gtol": 1e-5, "skip_hessian": True}
            return self.fit(start, method="bfgs", disp=False, **options).params


@dataclass(frozen=True, eq=False)
class Peak:
    """A maximum, with axes one standard error long, and directions in which nothing falls off."""

    surface: Surface
    level: Array

    @property
    def height(self) -> float:
        """The log likelihood."""
        return float(self.surface(np.zeros((1, len(self.surface.axes))))[0])


def maximum_likelihood(
    fit: Fit,
    model: CompleteModel | None = None,
    report: Callable[[Parameters], Parameters] = dict,
    starts: int = 1,
    limits: tuple[str, ...] = (),
    own: Callable[[Parameters], Parameters] = dict,
) -> Classical:
    """Climb from the likeliest draws; standard errors are from the observed information.

    `model` has the likelihood if the fit's own model restricts it. `report` turns a batch of the
    free parameters into the variables that the draws show, and `own` turns those back. The
    elements in `limits` may be infinite and still leave a model that can predict.
    """
    model = model or fit.model
    supports = model.supports()
    transform = Transform(supports)
    if any(isinstance(each, Whole) for each in supports.values()) or (
        transform.size > _MOST_PARAMETERS
    ):
        raise InputError(
            f"maximum likelihood is offered for up to {_MOST_PARAMETERS} continuous parameters; "
            "fit this model in statsmodels, and pass its result as in compare(fit, result)"
        )
    variables = fit.contents.variables
    with np.errstate(all="ignore"):
        free = transform.unconstrain(own({name: variables[name].values for name in supports}))
        surfaces, ignored = _starts(model, transform, free[np.isfinite(free).all(axis=1)], starts)
        peaks = [peak for surface in surfaces if (peak := _climb(surface, ignored))]
        labels = {name: each.axes.names(name) for name, each in variables.items()}
        if not peaks:
            shown = report(transform.constrain(surfaces[0].centre[None])[0])
            names = [label for name in shown for label in labels[name]]
            return Classical.missing(METHOD, names, NOT_CONVERGED)
        estimate = _describe(max(peaks, key=lambda peak: peak.height), report, labels, fit)
    return replace(estimate, limits={k: v for k, v in estimate.limits.items() if k in limits})


def _starts(
    model: CompleteModel, transform: Transform, free: Array, count: int
) -> tuple[list[Surface], Array]:
    """Surfaces about the likeliest draws, along the axes of the posterior's covariance.

    Coordinates that the likelihood ignores there are set apart, as level directions.
    """
    spreads = np.where(free.std(axis=0) > 0, free.std(axis=0), 1.0)
    candidates = free[:: len(free) // _CANDIDATES + 1]
    surface = Surface(model, transform, np.zeros(transform.size), np.eye(transform.size))
    heights = surface(candidates)
    centres = candidates[np.argsort(-heights)[:count]]
    surface = replace(surface, centre=centres[0])
    matters = np.abs(_changes(surface, spreads)).max(axis=0) > 1e-13 * (1 + abs(heights.max()))
    scores = ((free - free.mean(axis=0)) / spreads)[:, matters]
    variances, turn = np.linalg.eigh(scores.T @ scores / len(scores))
    each = _lengthened(replace(surface, axes=np.diag(spreads)[matters]), decades=10)
    joint = replace(surface, axes=(turn * np.sqrt(variances.clip(1e-12))).T @ each.axes)
    turn = np.linalg.eigh(np.nan_to_num(joint.information()))[1]
    principal = _lengthened(replace(joint, axes=turn.T @ joint.axes), decades=4)
    return [replace(principal, centre=centre) for centre in centres], np.diag(spreads)[~matters]


def _lengthened(surface: Surface, decades: int) -> Surface:
    """Stretch the axes that a tight prior has left too short for the likelihood to bend."""
    lengths = np.ones(len(surface.axes))
    for _ in range(decades):
        straight = abs(_changes(surface, lengths).sum(axis=0)) < 1e-2
        if not straight.any():
            break
        lengths[straight] *= 10
    return replace(surface, axes=np.where(straight, 1, lengths)[:, None] * surface.axes)


def _climb(surface: Surface, level: Array) -> Peak | None:
    """Maximise, setting aside the directions in which the likelihood has levelled off."""
    for _ in range(_ROUNDS):
        if not len(surface.axes):
            return Peak(surface, level)
        surface = surface.moved(_Climb(surface).peak())
        information = surface.information()
        if not np.isfinite(information).all():
            return None
        bends, turn = np.linalg.eigh(information)
        surface = replace(surface, axes=turn.T @ surface.axes)
        flat = _levelled_off(surface, bends)
        # Categories that are all predicted perfectly pin nothing down.
        flat |= flat.any() and abs(Peak(surface, level).height) < 1e-3
        level, bends = np.vstack([level, surface.axes[flat]]), bends[~flat]
        surface = replace(surface, axes=surface.axes[~flat])
        if (bends > 0).all():
            standard = replace(surface, axes=surface.axes / np.sqrt(bends)[:, None])
            if np.abs(standard.slope(np.zeros(len(bends)))).max(initial=0) < 1e-3:
                return Peak(standard, level)
    return None


def _changes(surface: Surface, steps: Array) -> Array:
    """How much the log likelihood rises for a step each way along each axis, as (2, axes)."""
    heights = surface(np.vstack([np.diag(steps), -np.diag(steps), np.zeros(len(steps))]))
    return (heights[:-1] - heights[-1]).reshape(2, -1)


def _levelled_off(surface: Surface, bends: Array) -> Array:
    """Whether each axis has no peak: the likelihood stays put one way, or is a plateau.

    A plateau has so little curvature that its cliffs lie well within one standard error.
    """
    errors = 1 / np.sqrt(np.abs(bends))
    stays = abs(_changes(surface, np.minimum(errors, _FAR)).max(axis=0)) < 1e-3
    return stays | ((abs(bends) < 1e-3) & (_changes(surface, errors / 10).max(axis=0) < -1))


def _describe(
    peak: Peak,
    report: Callable[[Parameters], Parameters],
    labels: Mapping[str, list[str]],
    fit: Fit,
) -> Classical:
    """The reported parameters, by the delta method."""
    surface, count = peak.surface, len(peak.surface.axes)
    moves = np.vstack([1e-4 * surface.axes, peak.level])
    points = surface.centre + np.vstack([moves, -moves, np.zeros_like(surface.centre)])
    shown = report(surface.transform.constrain(points)[0])
    names = np.array([label for name in shown for label in labels[name]], dtype=object)
    table = np.hstack([values.reshape(len(points), -1) for values in shown.values()])
    point, (up, down) = table[-1], table[:-1].reshape(2, len(moves), -1)
    jacobian = (up[:count] - down[:count]) / 2e-4
    cov = jacobian.T @ jacobian
    se = np.sqrt(cov.diagonal())

    # A parameter that a level direction moves has either come to rest on a bound, or runs off.
    drifts = np.abs([up[count:] - point, down[count:] - point])
    spreads = np.hstack([fit.contents.variables[name].table.std(axis=0) for name in shown])
    loose = drifts.max(axis=(0, 1), initial=0) > 0.05 * se
    absent = loose & (drifts.min(axis=0).max(axis=0, initial=0) > 1e-3 * spreads)
    cov[loose] = cov[:, loose] = np.nan
    kept = loose | (se > 0)
    return Classical(
        METHOD,
        pd.Series(np.where(absent, np.nan, point), names)[kept],
        cov[np.ix_(kept, kept)],
        remarks=dict.fromkeys(names[loose], ON_EDGE) | dict.fromkeys(names[absent], NO_MAXIMUM),
        limits=dict(zip(names[absent], point[absent], strict=True)),
    )
