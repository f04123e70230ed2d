"""Simulate data at each truth, and apply every rule to the same data sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from decision.actions import Actions
from decision.comparison.estimate import full_name
from decision.comparison.repeated.result import Replications, RiskFunction
from decision.comparison.repeated.rules import Question, Rule, make_rule
from decision.comparison.repeated.truths import read_truths
from decision.losses import Linex, LinLin, Quadratic, as_loss
from decision.outcomes import Outcome
from posteriors import CompleteModel, Draws, Fit, InputError, Regression, cluster
from posteriors.arrays import Array, Seed
from posteriors.complete import Parameters
from posteriors.draws import Variable
from posteriors.draws.variable import find
from posteriors.errors import listing, require_probability
from posteriors.formats.files import require_memory
from posteriors.models.conjugate.base import Conjugate
from posteriors.parallel import Progress, run_jobs
from posteriors.simulators.chains import require_counts
from posteriors.simulators.target import take

_FEWEST = 50  # replications in a task
_MOST_NUMBERS = 2**21  # of data in one task
_DATA, _PRIOR, _RULES = range(3)


def risk_function(
    model: CompleteModel,
    rules: Mapping[str, Any],
    truths: Any = None,
    *,
    loss: Any = None,
    quantity: str | None = None,
    actions: Actions | None = None,
    replications: int = 2000,
    level: float = 0.95,
    draws: int = 1000,
    rng: Seed = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
) -> RiskFunction:
    """Each rule's expected loss in repeated samples, as a function of the true parameters.

    All rules see the same data sets, and all truths use the same random numbers.

    Parameters
    ----------
    model
        Makes data like its own: the same rows, covariates or trials. If it was given a proper
        prior, or there are no `truths`, the risk is also averaged over its prior.
    rules
        By name: a model, for the Bayes action and credible interval under its prior;
        ``"classical"``, for what `compare` shows; or a function of the simulated response that
        returns an estimate, or a tuple (estimate, low, high).
    truths
        A dict or DataFrame with, for each parameter or term, one value or one for each truth.
    loss, actions
        As in `bayes_action`; quadratic by default. A vector's separate losses are added up.
    quantity
        The parameter or term to estimate; by default the first variable, such as all of ``coef``.
    draws
        For each replication of a Bayes rule that has no closed form.
    n_jobs, scheduler
        The local cores to use, by default all if the work lasts; or a Dask cluster's address.
        Neither changes the results.

    Examples
    --------
    >>> from posteriors import BetaBinomial
    >>> coin = BetaBinomial(0, trials=10)
    >>> rules = {"share": "classical", "Laplace": coin}
    >>> risk_function(coin, rules, {"probability": [0.0, 0.5]}, rng=1).risk.round(3)
    rule         share  Laplace
    probability
    0.0          0.000    0.007
    0.5          0.026    0.018
    """
    model = model.model if isinstance(model, Fit) else model
    if not isinstance(model, CompleteModel) or not isinstance(rules, Mapping) or not rules:
        raise InputError(
            "risk_function takes a model and then a dict of rules, as in "
            "risk_function(model, {'Bayes': model, 'classical': 'classical'}, truths)"
        )
    require_counts(replications=replications, draws=draws)
    require_probability("level", level)
    template = model.sample(10, 1, 0, 1).draws
    name = full_name(quantity or template.names[0], template)
    loss = as_loss(Quadratic() if loss is None else loss)
    if isinstance(loss, Quadratic | LinLin | Linex):
        loss = loss.fitted(Outcome(template[name]))
    question = Question(name, template[name].variable.axes, loss, actions, level, draws)

    points: list[Parameters | None] = []
    labels = None
    if truths is not None:
        batch, labels = read_truths(truths, model, template)
        points += [take(batch, at) for at in range(len(labels))]
    if truths is None or model.prior_kind() == "chosen":
        points.append(None)
    size = 8.0 * len(points) * len(rules) * replications * (6 * question.axes.size + 2)
    require_memory(size, f"{replications:,} replications", "ask for fewer, or for one quantity")

    made = {
        key: make_rule(key, rule.model if isinstance(rule, Fit) else rule, model, question)
        for key, rule in rules.items()
    }
    entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()
    with cluster(scheduler):
        found = _Trial(model, template, question, made, entropy).run(points, replications, n_jobs)
    averaged = found.pop() if points[-1] is None else None
    return RiskFunction(
        list(rules), question.elements, loss, level, replications, labels, found, averaged
    )


class _Task(NamedTuple):
    point: Parameters | None  # None for a new draw from the prior in each replication
    first: int
    size: int


@dataclass(frozen=True, eq=False)
class _Trial:
    model: CompleteModel
    template: Draws
    question: Question
    rules: Mapping[str, Rule]
    entropy: list[int]

    def run(
        self, points: Sequence[Parameters | None], count: int, n_jobs: int | None
    ) -> list[Replications]:
        """The replications at each point."""
        most = min(rule.most for rule in self.rules.values())
        most = min(most, _MOST_NUMBERS // self._numbers)
        step = _FEWEST * max(most // _FEWEST, 1)
        starts = range(0, count, step)
        tasks = [_Task(point, at, min(step, count - at)) for point in points for at in starts]
        with Progress(len(tasks), "Replicating") as progress:
            parts = run_jobs(self.replicate, tasks, n_jobs, progress, processes=True)
        each = len(starts)
        return [Replications.join(parts[at : at + each]) for at in range(0, len(parts), each)]

    @cached_property
    def _numbers(self) -> int:
        return max(np.size(self.model.observed_data()), 1)

    @cached_property
    def _block_size(self) -> int:
        """Each block of replications has its own random numbers, however tasks divide them."""
        return 1000 if _vectorised(self.model) and self._numbers <= 100 else _FEWEST

    def _seed(self, purpose: int, position: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.entropy, spawn_key=(purpose, position))

    def replicate(self, task: _Task) -> Replications:
        """Apply every rule to this task's data sets."""
        skipped = task.first % self._block_size
        firsts = range(task.first - skipped, task.first + task.size, self._block_size)
        values, sets = zip(*(self._block(task.point, at) for at in firsts), strict=True)
        data: Any = np.concatenate(sets) if _vectorised(self.model) else [*chain(*sets)]
        truths, data = (each[skipped : skipped + task.size] for each in (np.vstack(values), data))
        answers, losses, failures = [], [], {}
        for position, rule in enumerate(self.rules.values()):
            answer, reasons = rule.apply(data, lambda at: self._seed(_RULES, task.first + at))
            for at in np.flatnonzero(~np.isfinite(answer[0]).all(axis=1)).tolist():
                failures[position, task.first + at] = reasons.get(at, "the estimate is not finite")
                answer[:, at] = np.nan
            answers.append(answer)
            losses.append(self._losses(answer[0], truths))
        return Replications(truths, np.stack(answers, axis=1), np.array(losses), failures)

    def _block(self, point: Parameters | None, first: int) -> tuple[Array, Sequence[Any]]:
        """The quantity's true values, and the data sets."""
        if point is None:
            rng = np.random.default_rng(self._seed(_PRIOR, first))
            batch = self.model.simulate_prior(self._block_size, rng)
        else:
            batch = {name: np.repeat([v], self._block_size, axis=0) for name, v in point.items()}
        like = self.template.contents.variables
        variables = {name: Variable(batch[name], like[name].axes) for name in like if name in batch}
        try:
            truths = find(variables, self.question.name)[1].table
            rng = np.random.default_rng(self._seed(_DATA, first))
            return truths, _simulate(self.model, batch, rng)
        except KeyError:
            absent = listing(name for name in like if name not in batch)
            raise InputError(f"the truths need values for more of {absent}; add them") from None

    def _losses(self, estimates: Array, truths: Array) -> Array:
        loss, shape = self.question.loss, (len(truths), *self.question.axes.shape)
        actions, outcomes = estimates.reshape(shape), truths.reshape(shape)
        if isinstance(loss, Quadratic | LinLin | Linex):
            with np.errstate(over="ignore"):
                return np.reshape(loss(actions, outcomes), (len(truths), -1)).sum(axis=1)
        pairs = zip(actions, outcomes, strict=True)
        return np.array(
            [np.nan if np.isnan(a).any() else np.sum(loss(a, w[None])) for a, w in pairs]
        )


def _vectorised(model: CompleteModel) -> bool:
    return isinstance(model, Conjugate) or (isinstance(model, Regression) and model.is_linear)


def _simulate(model: Any, batch: Parameters, rng: np.random.Generator) -> Any:
    count = len(next(iter(batch.values())))
    if isinstance(model, Conjugate):
        return model.simulate_many(batch, rng)
    if _vectorised(model):
        noise = rng.standard_normal((count, len(model.x)))
        return batch["coef"] @ model.x.T + batch["sigma"][:, None] * noise
    # Separate streams keep later data sets in step across truths, whatever earlier ones used up.
    return [model.simulate_data(take(batch, at), own) for at, own in enumerate(rng.spawn(count))]
