"""Gibbs sampling of a system from its cross-products, which are formed once (Geweke 2005, 5.2)."""

import numpy as np

from posteriors.arrays import Array
from posteriors.complete import Parameters
from posteriors.linalg import upper_root
from posteriors.models.assembly import Lanes
from posteriors.models.systems.prior import SystemPrior
from posteriors.parallel import Progress
from posteriors.priors.spreads import bartlett_factors

_CELLS_AT_A_TIME = 2**16


class Sampler:
    """The posterior for `size` periods, where `root` has the cross-products of [X Y].

    The coefficients are ``centre + basis @ u``. A rough fit makes u nearly standard normal, so
    cross-products lose no digits however the columns are scaled or correlated. Restrictions make
    one element of u appear in several equations, with a column in each.
    """

    def __init__(self, root: Array, owner: Array, size: int, prior: SystemPrior) -> None:
        self._size, self._prior, self._s2 = size, prior, np.asarray(prior.precision.s2)
        m, free, restricted = len(self._s2), prior.free, prior.restricted
        x = np.array([root[:, :-m][:, owner == e] @ restricted.basis[owner == e] for e in range(m)])
        y = root[:, -m:] - root[:, :-m] @ (restricted.offset[:, None] * np.eye(m)[owner])
        squares = self._s2.diagonal()
        for _ in range(2):  # the first round's weights know only the prior's scale
            weights = np.sqrt((prior.precision.nu + size) / squares)[:, None, None]
            rows = np.vstack([*(x * weights), free.root])
            inverse = np.linalg.inv(upper_root(rows))
            target = np.append(y.T * weights[:, 0], free.root @ free.mean)
            centre = inverse @ (target @ (rows @ inverse))
            residuals = y - (x @ centre).T
            squares = self._s2.diagonal() + (residuals**2).sum(axis=0)
        x = x @ inverse
        slot, equation = np.nonzero(np.linalg.norm(x * weights, axis=1).T > 1e-13)
        columns = np.vstack([x[equation, :, slot], residuals.T])
        self._gram, self._owner = columns @ columns.T, np.append(equation, range(m))
        self._slot = np.append(slot, [len(centre)] * m)
        rows = free.root @ inverse
        self._kernel = np.vstack([rows.T, free.root @ (free.mean - centre)]) @ rows
        self._centre = restricted.offset + restricted.basis @ centre
        self._basis = restricted.basis @ inverse
        self._start = np.diag((prior.precision.nu + size) / squares)

    def advance(
        self, precision: Array, steps: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """u and the roots of cov after each sweep; `precision`, (m, m, lanes), is updated."""
        from posteriors.models.systems.kernels import sweeps

        m, _, lanes = precision.shape
        coefs = rng.standard_normal((steps, self._basis.shape[1], lanes))
        roots = bartlett_factors(self._prior.precision.nu + self._size, m, steps, lanes, rng)
        known = self._gram, self._owner, self._slot, self._kernel, np.tril(self._s2)
        work = np.empty((*self._kernel.shape, lanes)), np.empty((2, m, m, lanes))
        sweeps(*known, coefs, roots, precision, *work)
        return coefs, roots

    def step(self, cov: Array, rng: np.random.Generator) -> Parameters:
        """One sweep from this covariance matrix."""
        coefs, roots = self.advance(np.linalg.inv(cov)[..., None].copy(), 1, rng)
        root = roots[0, ..., 0]
        return {"coef": self._centre + self._basis @ coefs[0, :, 0], "cov": root @ root.T}

    def run(self, draws: int, chains: int, rng: np.random.Generator) -> Parameters:
        """Warm up, and give the draws chain after chain."""
        (terms, free), m = self._basis.shape, len(self._s2)
        lanes = Lanes(draws, chains, 32 if free <= 40 else 16)
        precision = np.repeat(self._start[..., None], lanes.count, axis=2)
        # The two blocks depend on each other the more, the fewer periods there are for each term.
        warm_up = min(30 + 300 * terms // self._size, 1000)
        block = max(_CELLS_AT_A_TIME // (lanes.count * (free + m * m)), 1)
        coef, cov = (np.empty((size, lanes.count, lanes.length)) for size in (terms, m * m))
        with Progress(warm_up + lanes.length) as progress:
            for first in range(0, warm_up, block):
                self.advance(precision, steps := min(block, warm_up - first), rng)
                progress.advance(steps)
            for first in range(0, lanes.length, block):
                u, roots = self.advance(precision, steps := min(block, lanes.length - first), rng)
                kept = (..., slice(first, first + steps))
                coef[kept] = (self._basis @ u + self._centre[:, None]).transpose(1, 2, 0)
                products = np.einsum("tikb,tjkb->tijb", roots, roots)
                cov[kept] = products.reshape(steps, m * m, -1).transpose(1, 2, 0)
                progress.advance(steps)
        return {"coef": lanes.join(coef).T, "cov": lanes.join(cov).T.reshape(-1, m, m)}
