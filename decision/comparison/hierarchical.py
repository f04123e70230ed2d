"""The classical estimate of a hierarchical model."""

from dataclasses import replace
from functools import partial

from decision.comparison.estimate import Classical, classical_estimate
from posteriors.models import Hierarchical, HierarchicalFit


@classical_estimate.register
def _(model: Hierarchical, fit: HierarchicalFit) -> Classical:
    """Maximum likelihood with the effects integrated out, and their best linear predictions."""
    from decision.comparison.likelihood import maximum_likelihood

    own, report = (partial(model.prior.recentre, sign=sign) for sign in (1, -1))
    estimate = maximum_likelihood(fit, model.centred(), report, own=own)
    if estimate.values.isna().all():
        return estimate
    variables = fit.contents.variables
    # A correlation has no estimate, and no influence, where a standard deviation is zero.
    values = estimate.values.fillna(0)
    best = {name: values[variables[name].axes.names(name)].to_numpy() for name in model.supports()}
    batch = {name: each.reshape(1, *variables[name].axes.shape) for name, each in best.items()}
    effects = model.panel.draw_effects(batch["coef"], *model.prior.scales(batch), rng=None)
    names = variables["effect"].axes.names("effect")
    return replace(estimate, predicted=dict(zip(names, effects.ravel(), strict=True)))
