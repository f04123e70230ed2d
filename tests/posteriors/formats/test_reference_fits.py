"""Files written by Stan, PyMC, JAGS and R, against answers from those tools' own readers."""

import json

import numpy as np
import pytest

from posteriors import InputError, read_draws

FITS = [
    "cmdstan_2.37_warmup",
    "cmdstan_2.35_bernoulli",
    "cmdstan_2.26_thin_warmup",
    "cmdstan_2.26_array3d",
    "cmdstan_2.39_class_size",
    "cmdstan_2.35_variational",
    "cmdstan_2.32_pathfinder",
    "arviz_2018_pymc3",
    "arviz_2025_pymc5",
    "arviz_1.3_datatree",
    "coda_bugs_line",
    "coda_jags_class_size",
    "draws_df_eight_schools",
]


@pytest.mark.parametrize("fit", FITS)
def test_chains_draws_shapes_means_and_notes(shared, fit):
    expected = json.loads((shared / "draws/expected.json").read_text())[fit]
    files = [shared / "draws" / fit / name for name in expected["files"] if "summary" not in name]
    draws = read_draws(files)
    assert (draws.n_chains, draws.n_draws) == (expected["chains"], expected["draws_per_chain"])
    assert {name: list(draws[name].values.shape[1:]) for name in draws} == expected["variables"]
    for name, mean in expected["means"].items():
        assert draws[name].values.mean() == pytest.approx(mean, rel=1e-10)
    for name, counts in expected.get("non_finite", {}).items():
        assert np.count_nonzero(~np.isfinite(draws[name].values)) == sum(counts.values())
    notes = [] if expected["is_mcmc"] else ["These draws are approximate"]
    notes += [f"{count} of" for count in [expected.get("divergences")] if count]
    assert all(map(str.startswith, draws.notes, notes, strict=True))
    last = list(expected["means"])[-1]
    assert not (read_draws(files, last) - draws[last]).values.any()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("cmdstan_2.27_optimize/*", "optimize method, not draws"), ("cmdstan_2.35_b*/*", "summary")],
)
def test_output_that_is_not_draws(shared, pattern, message):
    with pytest.raises(InputError, match=message):
        read_draws(shared / "draws" / pattern)
