"""ArviZ's files and objects, and cmdstanpy's fits."""

import json

import numpy as np
import pytest
import xarray as xr

from posteriors import Draws, InputError, read_draws

THETA = np.arange(24.0).reshape(2, 4, 3)


def group(n_draws=4, **arrays):
    coords = {"chain": [0, 1], "draw": range(n_draws), "school": ["A", "B, b", "C"]}
    dims = ("chain", "draw", "school")
    return xr.Dataset({name: (dims[: x.ndim], x) for name, x in arrays.items()}, coords)


def tree(**more):
    stats = group(diverging=THETA[..., 0] < 4)
    groups = {"posterior": group(theta=THETA, mu=THETA[..., 0]), "sample_stats": stats}
    return xr.DataTree.from_dict(groups | more)


def test_a_tree_and_its_pieces():
    posterior = tree()["posterior"]
    for x in (
        tree(),
        posterior,
        posterior.to_dataset().transpose("school", "draw", "chain"),
        posterior["theta"],
        {"theta": posterior["theta"], "mu": posterior["mu"]},
    ):
        draws = Draws(x)
        assert (draws.n_chains, draws.n_draws) == (2, 4)
        assert draws["theta[B, b]"].values.tolist() == THETA[..., 1].ravel().tolist()
    assert Draws(tree()).notes[0].startswith("2 of 8 draws")
    extracted = posterior["theta"].stack(sample=("chain", "draw"))
    assert Draws(extracted).values.tolist() == THETA.reshape(8, 3).tolist()


def test_only_divergences_among_the_kept_draws_count():
    later = group(theta=THETA).sel(draw=[1, 2, 3])
    assert Draws(tree(posterior=later)).notes[0].startswith("1 of 6 draws")
    stats = group(6, diverging=np.tile(np.arange(6) < 2, (2, 1)))
    assert not Draws(tree(sample_stats=stats, warmup_posterior=group(2))).notes


def test_predictive_groups_are_read_by_name(tmp_path):
    path = tmp_path / "fit.nc"
    extra = {"posterior_predictive": group(y=THETA + 1, z=THETA), "predictions": group(z=-THETA)}
    tree(**extra).to_netcdf(path, engine="h5netcdf")
    assert read_draws(path).names == ["theta", "mu"]
    assert set((read_draws(path, "y[A]") - read_draws(path, "mu")).values) == {1}
    assert read_draws(path, "predictions.z").values.min() == -23
    with pytest.raises(InputError, match=r"posterior_predictive.z or predictions.z"):
        read_draws(path, "z")
    with pytest.raises(InputError, match="no posterior"):
        Draws(xr.DataTree.from_dict({"prior": group(mu=THETA)}))


def test_arviz_opens_what_we_make(tmp_path):
    az = pytest.importorskip("arviz")
    draws = Draws(tree())
    draws.save(tmp_path / "d.nc")
    for idata in (draws.to_arviz(), az.from_netcdf(tmp_path / "d.nc")):
        assert az.summary(idata, kind="stats")["mean"]["theta[C]"] == THETA[..., 2].mean()
        assert Draws(idata).notes == draws.notes
    weighted = Draws(draws, np.arange(8))
    with pytest.warns(UserWarning, match="ignores weights"):
        np.testing.assert_array_equal(Draws(weighted.to_arviz()).weights, weighted.weights)


def test_a_cmdstanpy_fit(shared, tmp_path):
    cmdstanpy = pytest.importorskip("cmdstanpy", minversion="2")
    settings = {"num_samples": 100, "num_warmup": 500, "save_warmup": True}
    settings["algorithm"] = {
        "value": "hmc",
        "hmc": {"engine": {"value": "nuts", "nuts": {"max_depth": 10}}},
    }
    config = {f"stan_{part}_version": "2" for part in ("major", "minor", "patch")}
    config |= {"model_name": "m", "method": {"value": "sample", "sample": settings}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    paths = sorted((shared / "draws/cmdstan_2.37_warmup").iterdir())
    fit = cmdstanpy.CmdStanMCMC.from_files(paths, tmp_path / "config.json")
    np.testing.assert_array_equal(Draws(fit)["eta"].values, fit.stan_variable("eta"))
