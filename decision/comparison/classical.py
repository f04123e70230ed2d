"""A regression's posterior beside the classical estimate from statsmodels."""

import pandas as pd

from posteriors.errors import InputError, require_probability
from posteriors.models import RegressionFit


def compare(fit: RegressionFit, level: float = 0.95) -> pd.DataFrame:
    """Set each coefficient's posterior beside its classical estimate, indexed by term."""
    from statsmodels.regression.linear_model import OLS

    require_probability("level", level)
    model, tails = fit.model, ((1 - level) / 2, (1 + level) / 2)
    if not model.is_linear:
        raise InputError("compare takes a linear model with normal errors")
    classical = OLS(model.data, model.x).fit()
    posterior = fit.draws["coef"].summary(tails).to_numpy()[:, :5].astype(float)
    table = pd.DataFrame(index=pd.Index(model.terms, name="term"))
    table["classical"], table["classical_se"] = classical.params, classical.bse
    table[["classical_low", "classical_high"]] = classical.conf_int(1 - level)
    table[["posterior_mean", "posterior_sd", "posterior_low", "posterior_high", "nse"]] = posterior
    table["prior_mean"], table["prior_sd"] = fit.prior.coef.moments()
    table.attrs["method"] = "least squares"
    return table
