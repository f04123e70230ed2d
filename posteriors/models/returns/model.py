"""Independent multivariate Student-t or normal log returns."""

import copy
import math
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import gammaln

from posteriors.arrays import Array, Seed
from posteriors.complete import CompleteModel, Parameters, PriorKind
from posteriors.errors import InputError, listing
from posteriors.models.assembly import labelled_draws, require_room
from posteriors.models.returns.fit import ReturnsFit
from posteriors.parallel import Progress
from posteriors.priors import Wishart
from posteriors.priors.coefficients import by_term
from posteriors.priors.spreads import bartlett_factors
from posteriors.supports import PositiveDefinite, Real, Support

# Unknown degrees of freedom are the least of them plus an exponential with this mean.
_LEAST_DF, _MEAN_EXCESS = 2.0, 15.0
_WARM_UP = 100


class MultivariateReturns(CompleteModel):
    """Each period's log returns are Student-t with location `mean`, matrix `scale` and `df`.

    Periods are independent given the parameters. `ReturnsFit.scenarios` gives portfolio draws.

    Parameters
    ----------
    log_returns
        One row for each period and one column for each asset, as fractions.
    df
        The degrees of freedom: ``np.inf`` for normal returns. By default they are unknown, with
        the prior 2 plus an exponential of mean 15.
    prior_mean, prior_periods
        Given `scale`, `mean` is normal round `prior_mean` with covariance scale / prior_periods.
        More periods pull the means together, which steadies a portfolio.
    precision_prior
        A `priors.Wishart` for the inverse of `scale`. The default is weak and scaled to the data.

    Examples
    --------
    >>> days = pd.DataFrame({"bonds": [0.001, -0.002, 0.003], "shares": [0.02, -0.01, 0.0]})
    >>> MultivariateReturns(days).sample(draws=50, rng=1).scenarios(1000).values.shape
    (1000, 2)
    """

    def __init__(
        self,
        log_returns: Any,
        df: float | None = None,
        *,
        prior_mean: Any = 0.0,
        prior_periods: float = 1.0,
        precision_prior: Wishart | None = None,
    ) -> None:
        self.data, self.assets = _read(log_returns)
        if df is not None and not df > _LEAST_DF:
            raise InputError(f"df must be above 2, or np.inf for normal returns, got {df}")
        if not 0 < prior_periods < math.inf:
            raise InputError(f"prior_periods must be a positive number, got {prior_periods}")
        if not isinstance(precision_prior, Wishart | None):
            raise InputError(f"precision_prior must be a priors.Wishart, got {precision_prior!r}")
        names = tuple(map(str, self.assets))
        self.df, self.prior_periods = df, float(prior_periods)
        self.prior_mean = by_term("prior_mean", prior_mean, names)
        self._default = precision_prior is None
        default = Wishart(s2=self.data.var(axis=0), nu=len(names) + 2)
        self.precision_prior = (precision_prior or default).resolve(names)
        self._s2 = np.asarray(self.precision_prior.s2)

    def with_data(self, data: Any) -> Self:
        other = copy.copy(self)
        other.data = np.asarray(data, float)
        return other

    def subset(self, rows: Array) -> Self:
        return self.with_data(self.data[rows])

    def discrete_rows(self) -> bool:
        return False

    def observed_data(self) -> Array:
        return self.data

    def prior_kind(self) -> PriorKind:
        return "default" if self._default else "chosen"

    def supports(self) -> dict[str, Support]:
        names = list(map(str, self.assets))
        supports = {"mean": Real(names), "scale": PositiveDefinite(names)}
        return supports | ({"df": Real(lower=_LEAST_DF)} if self.df is None else {})

    def _df(self, batch: Parameters) -> Array:
        return batch["df"] if self.df is None else np.full(len(batch["mean"]), self.df)

    def simulate_prior(self, size: int, rng: np.random.Generator) -> Parameters:
        scale = self.precision_prior.simulate(size, rng)
        shocks = np.linalg.cholesky(scale) @ rng.standard_normal((size, len(self.assets), 1))
        batch = {"mean": self.prior_mean + shocks[..., 0] / self.prior_periods**0.5, "scale": scale}
        if self.df is None:
            batch["df"] = _LEAST_DF + rng.exponential(_MEAN_EXCESS, size)
        return batch

    def simulate_totals(
        self, batch: Parameters, count: int, periods: int, rng: np.random.Generator
    ) -> Array:
        """`count` sums of log returns over some periods, as (draws, count, assets)."""
        size, df = len(batch["mean"]), self._df(batch)[:, None]
        totals = rng.standard_normal((size, count, len(self.assets)))
        totals = totals @ np.linalg.cholesky(batch["scale"]).mT
        variances = np.full((size, count), float(periods))
        if self.df != math.inf:
            variances = sum((df / rng.chisquare(df, (size, count)) for _ in range(periods)), 0 * df)
        totals *= np.sqrt(variances)[..., None]
        totals += periods * batch["mean"][:, None]
        return totals

    def simulate_data(self, point: Parameters, rng: np.random.Generator) -> Array:
        return self.simulate_totals(_as_batch(point), len(self.data), 1, rng)[0]

    def log_prior(self, batch: Parameters) -> Array:
        squares, constant = _misfits(self.prior_mean[None], batch)
        logs = constant + len(self.assets) / 2 * math.log(self.prior_periods / (2 * math.pi))
        logs += self.precision_prior.log_density(batch["scale"])
        logs -= self.prior_periods * squares[:, 0] / 2
        return logs + _log_df_prior(batch["df"]) if self.df is None else logs

    def pointwise_log_likelihood(self, batch: Parameters) -> Array:
        squares, constant = _misfits(self.data, batch)
        return constant[:, None] + self._log_kernel(squares, self._df(batch)[:, None])

    def log_likelihood(self, batch: Parameters) -> Array:
        width = 2**22 // len(self.data) + 1
        parts = (
            {name: values[first : first + width] for name, values in batch.items()}
            for first in range(0, len(batch["mean"]), width)
        )
        return np.concatenate([self.pointwise_log_likelihood(part).sum(axis=1) for part in parts])

    def _log_kernel(self, squares: Array, df: Array) -> Array:
        """The log density of standardised errors with these squared lengths."""
        half = len(self.assets) / 2
        if self.df == math.inf:
            return -squares / 2 - half * math.log(2 * math.pi)
        constant = gammaln(df / 2 + half) - gammaln(df / 2) - half * np.log(df * math.pi)
        return constant - (df / 2 + half) * np.log1p(squares / df)

    def _conjugate(self, weights: Array, size: int, rng: np.random.Generator) -> dict[str, Array]:
        """Draw `mean` and `scale` given each period's precision: one row of them, or one a draw."""
        rows, assets = self.data - self.prior_mean, len(self.assets)
        total = self.prior_periods + weights.sum(axis=1)[:, None, None]
        centre = (weights @ rows)[..., None] / total
        cross = self._s2 + (rows.T * weights[:, None]) @ rows - total * centre * centre.mT
        factors = bartlett_factors(self.precision_prior.nu + len(rows), assets, 1, size, rng)
        roots = np.linalg.cholesky(cross) @ np.linalg.inv(factors[0].transpose(2, 0, 1))
        shift = centre + roots @ rng.standard_normal((size, assets, 1)) / np.sqrt(total)
        return {"mean": self.prior_mean + shift[..., 0], "scale": roots @ roots.mT}

    def _step(self, batch: Parameters, rng: np.random.Generator) -> Parameters:
        """One sweep of each chain.

        The periods' precisions pin down the degrees of freedom and the size of `scale`, so those
        two first take Metropolis steps with the precisions integrated out.
        """
        (periods, assets), lanes = self.data.shape, len(batch["mean"])
        if self.df == math.inf:
            return self._conjugate(np.ones((1, periods)), lanes, rng)
        squares = _misfits(np.vstack([self.prior_mean, self.data]), batch)[0]
        trace = (np.linalg.inv(batch["scale"]) * self._s2).sum(axis=(1, 2))
        pull, squares = trace + self.prior_periods * squares[:, 0], squares[:, 1:]
        power = assets * (self.precision_prior.nu + 1 + periods) / 2

        def log_target(state: Array) -> Array:
            factor, df = np.exp(state[0]), _LEAST_DF + np.exp(state[1])
            logs = self._log_kernel(squares / factor[:, None], df[:, None]).sum(axis=1)
            return logs - power * state[0] - pull / (2 * factor) + _log_df_prior(df) + state[1]

        state = np.array([np.zeros(lanes), np.log(self._df(batch) - _LEAST_DF)])
        current, spreads = log_target(state), np.array([[1.2], [5.0 * (self.df is None)]])
        for reach in (0.5, 1, 3):
            proposal = state + reach * spreads / periods**0.5 * rng.standard_normal(state.shape)
            proposed = log_target(proposal)
            accepted = proposed - current > -rng.exponential(size=lanes)
            state[:, accepted], current[accepted] = proposal[:, accepted], proposed[accepted]
        factor, df = np.exp(state[0])[:, None], _LEAST_DF + np.exp(state[1])[:, None]
        weights = rng.chisquare(df + assets, squares.shape) / (df + squares / factor)
        return self._conjugate(weights, lanes, rng) | ({"df": df[:, 0]} if self.df is None else {})

    def transition(self, point: Parameters, rng: np.random.Generator) -> Parameters:
        return {name: values[0] for name, values in self._step(_as_batch(point), rng).items()}

    def sample(
        self, draws: int = 1000, chains: int = 4, rng: Seed = None, n_jobs: int | None = None
    ) -> ReturnsFit:
        """Simulate the posterior: `draws` in each of `chains`, which advance together."""
        require_room(draws, chains, len(self.assets) * (len(self.assets) + 1))
        generator = np.random.default_rng(rng)
        if self.df == math.inf:
            batch = self._conjugate(np.ones((1, len(self.data))), draws * chains, generator)
        else:
            batch = self._run(draws, chains, generator)
        labels = {"mean": [self.assets], "scale": [self.assets] * 2}
        made = labelled_draws(self, batch, chains, labels)
        return ReturnsFit(self, made, int(generator.integers(2**63)))

    def _run(self, draws: int, chains: int, rng: np.random.Generator) -> dict[str, Array]:
        state: Parameters = self._conjugate(np.ones((1, len(self.data))), chains, rng)
        if self.df is None:
            state = {**state, "df": rng.uniform(3, 15, chains)}
        kept = {name: np.empty((chains, draws, *each.shape[1:])) for name, each in state.items()}
        with Progress(_WARM_UP + draws) as progress:
            for step in range(-_WARM_UP, draws):
                state = self._step(state, rng)
                for name, values in state.items():
                    kept[name][:, max(step, 0)] = values
                progress.advance()
        return {name: each.reshape(-1, *each.shape[2:]) for name, each in kept.items()}

    def __repr__(self) -> str:
        law = {None: "Student-t", math.inf: "normal"}.get(self.df, f"Student-t({self.df})")
        tag = " (default, scaled to the data)" * self._default
        lines = [
            f"Joint {law} log returns of {listing(self.assets, 4)}; {len(self.data):,} periods",
            f"Prior on mean: worth {self.prior_periods:g} period(s) at "
            + listing((f"{each:.4g}" for each in self.prior_mean), 4),
            f"Prior on the inverse of scale{tag}: Wishart, with nu = {self.precision_prior.nu:g} "
            f"and {listing((f'{each:.4g}' for each in self._s2.diagonal()), 4)} on the diagonal",
        ]
        return "\n".join(lines + ["Prior on df: 2 plus an exponential of mean 15"] * (not self.df))


def _read(log_returns: Any) -> tuple[Array, pd.Index]:
    if not isinstance(log_returns, dict) and np.ndim(log_returns) not in (1, 2):
        raise InputError("log_returns must be a table with a row for each period, oldest first")
    table = pd.DataFrame(log_returns)
    if text := [name for name, kind in table.dtypes.items() if kind.kind not in "iuf"]:
        raise InputError(f"{listing(text)} must hold numbers; make any dates the index")
    if len(table) < 2 or not table.columns.is_unique or table.empty:
        raise InputError("log_returns needs two rows or more, and a different name for each column")
    data = table.to_numpy(float, na_value=np.nan)
    if bad := np.count_nonzero(~np.isfinite(data).all(axis=1)):
        raise InputError(
            f"{bad:,} row(s) of log_returns have missing or infinite values; leave them out with "
            "dropna(), and note that diff() leaves the first row empty"
        )
    if len(fixed := table.columns[np.ptp(data, axis=0) == 0]):
        raise InputError(f"{listing(fixed)} never changes; leave cash out of the model")
    if len(prices := table.columns[(data.min(axis=0) > 0) & (np.median(data, axis=0) > 0.5)]):
        raise InputError(
            f"{listing(prices)} look like prices, being always positive and large; pass "
            "np.log(prices).diff().dropna()"
        )
    return data, table.columns


def _as_batch(point: Parameters) -> Parameters:
    return {name: np.asarray(value)[None] for name, value in point.items()}


def _misfits(rows: Array, batch: Parameters) -> tuple[Array, Array]:
    """Each row's squared, standardised errors as (draws, rows), and minus half of log det scale."""
    factors = np.linalg.cholesky(batch["scale"])
    squares, width = np.empty((len(factors), len(rows))), 2**17 // rows.size + 1
    for first in range(0, len(factors), width):
        draws = slice(first, first + width)
        errors = (rows - batch["mean"][draws, None]) @ np.linalg.inv(factors[draws]).mT
        squares[draws] = np.einsum("dti,dti->dt", errors, errors)
    return squares, -np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)


def _log_df_prior(df: Array) -> Array:
    return -(df - _LEAST_DF) / _MEAN_EXCESS - math.log(_MEAN_EXCESS)
