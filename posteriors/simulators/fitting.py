"""Fit a triangular map to draws."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from posteriors.arrays import Array
from posteriors.linalg import upper_root
from posteriors.simulators.maps import Bend, Component, Tails, features_of

_MOST_LEADERS = 3
_MOST_LOG_SCALE = 20
_WIDEST_BEND, _MOST_BEND_ROWS = 60, 5000  # fitting one takes rows times columns cubed
_MOST_ROWS = 20_000
# The central 96% of a normal is 3 times as wide as its central half, and of a Cauchy 16 times.
_HEAVY = 4.5


def fit_component(points: Array, effective: float) -> Component:
    """The map that best describes these rows, which are worth `effective` independent ones."""
    points = points[:: -(-len(points) // _MOST_ROWS)]
    effective = min(effective, len(points))
    fits = [_fit_leaders(points, effective)]
    far_low, low, middle, high, far_high = np.quantile(
        points, [0.02, 0.25, 0.5, 0.75, 0.98], axis=0
    )
    heavy = np.flatnonzero((far_high - far_low > _HEAVY * (high - low)) & (high > low))
    if len(heavy):
        tails = Tails(heavy, middle[heavy], (high - low)[heavy] / 3)
        fits.append(replace(_fit_leaders(tails.pull(points)[0], effective), tails=tails))
    return max(fits, key=lambda fit: fit.log_density(points).mean())


def shrink_towards(old: Component, new: Component, effective: float) -> Component:
    """Keep as much of the old covariance as the noise in the new one warrants, if both are linear.

    With many parameters the curvature at the mode is a better guide than a few thousand rows.
    """
    if old.bend or old.tails or new.bend or new.tails:
        return new
    relative = np.linalg.solve(old.root, new.root)
    change = relative @ relative.T - np.eye(size := len(relative))
    trust = 1 - size * (size + 1) / effective / (change**2).sum()
    if trust > 0.95:
        return new
    return Component(
        new.centre, old.root @ np.linalg.cholesky(np.eye(size) + max(trust, 0) * change)
    )


def fit_clusters(
    points: Array, count: int, rng: np.random.Generator
) -> tuple[list[Component], Array]:
    """Linear components and their shares, by EM for a normal mixture from random centres."""
    points = points[:: -(-len(points) // _MOST_ROWS)]
    whole = Component(points.mean(axis=0), _root(points))
    white, size = whole.pull(points)[0], points.shape[1]
    logs = -((white - rng.choice(white, (count, 1))) ** 2).sum(axis=2) / 2
    for _ in range(20):
        shares = softmax(logs, axis=0)
        totals = shares.sum(axis=1) + 1e-9
        centres = shares @ white / totals[:, None]
        offsets = white - centres[:, None]
        # Borrowing a few rows' worth of the overall spread keeps small clusters from collapsing.
        scatter = (offsets * shares[..., None]).mT @ offsets + size / 2 * np.eye(size)
        roots = np.linalg.cholesky(scatter / (totals[:, None, None] + size / 2))
        shapes = offsets @ np.linalg.inv(roots).mT
        logs = (np.log(totals) - np.linalg.slogdet(roots)[1])[:, None] - np.vecdot(
            shapes, shapes
        ) / 2
    parts = [Component(c, whole.root @ r) for c, r in zip(whole.push(centres), roots, strict=True)]
    return parts, totals / totals.sum()


def refit_bend(old: Component, points: Array, effective: float) -> Component:
    """Fit everything again but the leaders' own distribution, which these rows need not have."""
    assert old.bend
    tame = old.tails.pull(points)[0] if old.tails else points
    leaders = old.bend.columns
    root = old.root[leaders, : len(leaders)]
    return replace(_fit_bent(tame, effective, leaders, old.centre, root), tails=old.tails)


def _fit_leaders(points: Array, effective: float) -> Component:
    """Fit a normal shape, then add leaders for as long as each gains more than it overfits."""
    size = points.shape[1]
    best = Component(points.mean(axis=0), _root(points))
    if size > _WIDEST_BEND:
        return best
    points = points[:: -(-len(points) // _MOST_BEND_ROWS)]
    height, effective = best.log_density(points).mean(), min(effective, len(points))
    order, promise = _likely_leaders(best, points)
    needed = 0.02 + 8 * size / effective
    for count in range(1, min(_MOST_LEADERS + 1, size)):
        leaders = order[:count]
        if promise[leaders[-1]] < needed:
            break
        trial = _fit_bent(points, effective, leaders, best.centre, _root(points[:, leaders]))
        gain = trial.log_density(points).mean() - height
        if not gain > needed:
            break
        best, height = trial, height + gain
    return best


def _likely_leaders(linear: Component, points: Array) -> tuple[list[int], Array]:
    """Coordinates, by how well they predict the others' residuals and sizes; and those scores."""
    residuals = linear.pull(points)[0] @ np.linalg.inv(linear.root)
    residuals /= residuals.std(axis=0)
    effects = np.stack([residuals, np.log(abs(residuals) + 0.01)])
    effects -= effects.mean(axis=1, keepdims=True)
    scores = []
    for position, column in enumerate(((points - linear.centre) / points.std(axis=0)).T):
        explained = ((np.linalg.qr(features_of(column[:, None]))[0].T @ effects) ** 2).sum((0, 1))
        scores.append(explained.sum() - explained[position])
    return np.argsort(scores)[::-1].tolist(), np.array(scores) / len(points)


def _root(points: Array) -> Array:
    """A lower triangular root of the covariance, without squaring its condition number."""
    return upper_root(points - points.mean(axis=0)).T / math.sqrt(len(points) - 1)


def _fit_bent(
    points: Array, effective: float, leaders: list[int], centre: Array, lead_root: Array
) -> Component:
    size, count = points.shape[1], len(leaders)
    lead = np.linalg.solve(lead_root, (points - centre)[:, leaders].T).T
    features = features_of(lead)
    # A group mean must come before the effects that gather round it: those whose spread depends
    # least on the leaders go first.
    spreads = (points - centre) ** 2 / points.var(axis=0) - 1
    dependence = ((np.linalg.qr(features)[0].T @ spreads) ** 2).sum(axis=0)
    rest = [each for each in np.argsort(dependence).tolist() if each not in leaders]
    root = np.zeros((size, size))
    root[leaders, :count], root[rest, count:] = lead_root, _root(points[:, rest])
    white = Component(centre, root).pull(points)[0].T
    mix = np.eye(size)
    shift, lean, log_scale = np.zeros((3, features.shape[1], size))
    lines = features[:, :-count]  # a square in a log scale would extrapolate wildly
    project = np.zeros(features.T.shape)
    project[:-count] = np.linalg.solve(lines.T @ lines + np.eye(lines.shape[1]), lines.T)
    for each in range(count, size):
        slopes, shift[:, each], lean[:, each], log_scale[:, each] = _regress(
            white[each], white[count:each], features.T, project, effective
        )
        mix[each, count:each] = -slopes
    return Component(centre, root, Bend(leaders, mix, shift, lean, log_scale))


def _regress(
    values: Array, earlier: Array, features: Array, project: Array, effective: float
) -> tuple[Array, Array, Array, Array]:
    """One coordinate's slopes, shift, lean and log scale, by feasible weighted least squares.

    A shift that is slightly wrong misses a narrow neck altogether, and a lean does not. So each is
    used only if it clearly fits better, and the shift must fit better than the lean.
    """
    width, before, rows = len(features), len(earlier), len(values)
    plain = np.arange(before + 1)  # with the constant, which is the first feature
    choices = [plain, np.r_[plain, before + width : before + 2 * width], np.arange(before + width)]
    penalties = np.array([0, 2, 4]) * width / effective
    log_scale = np.zeros(width)
    for _ in range(12):
        inverse = np.exp(-log_scale @ features)
        design = np.vstack([earlier * inverse, features * inverse, features])
        gram, moments = design @ design.T, design @ (values * inverse)
        gram += np.diag(1e-3 + 1e-13 * gram.diagonal())
        fits = np.zeros((3, len(design)))
        for fit, used in zip(fits, choices, strict=True):
            fit[used] = np.linalg.solve(gram[used][:, used], moments[used])
        squares = (values * inverse - fits @ design) ** 2
        best = np.argmin(np.log(squares.sum(axis=1) / rows) + penalties)
        change = project @ np.log(squares[best] + 0.02 * np.median(squares[best]) + 1e-300)
        change[0] += np.log(squares[best] @ np.exp(-change @ features) / rows)
        if abs(change @ features).max() < 0.1:
            break
        # A few copies of one far row could otherwise shrink the scale there without limit.
        if abs((log_scale + change / 2) @ features).max() > _MOST_LOG_SCALE:
            break
        log_scale += change / 2
    slopes, shift, lean = np.split(fits[best], [before, before + width])
    return slopes, shift, lean, log_scale
