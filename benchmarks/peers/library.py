"""Time nutpie on a panel, a constrained regression or a stationary Markov chain.

Usage: library.py PEER KIND DATA.csv OUT.bin DRAWS [SETTING ...]. Saves the draws, row after row,
and prints the seconds spent sampling (warm-up included) and compiling. Each likelihood is reduced
to its sufficient statistics, as an expert would.
"""

import json
import sys
import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

peer, kind, source, out = sys.argv[1:5]
draws, settings = int(sys.argv[5]), [*map(float, sys.argv[6:])]
table = np.loadtxt(source, delimiter=",")


def panel(coef_sd, s2, nu, scale):
    """Rows are (group, y, 1, x, z); the intercept and the slope of x vary."""
    group = table[:, 0].astype(int)
    rows = [table[group == at, 1:] for at in range(group.max() + 1)]
    grams = np.array([each.T @ each for each in rows])
    coef = pm.Normal("coef", 0, coef_sd, shape=3)
    sigma = pm.Deterministic("sigma", pm.Gamma("h", nu / 2, s2 / 2) ** -0.5)
    sd, corr = pm.HalfStudentT("sd", nu=3, sigma=scale, shape=2), pm.Uniform("corr", -1, 1)
    rest = pt.sqrt(1 - corr**2)
    if peer == "nutpie-centred":
        level = pm.Normal("level", coef[0], sd[0], shape=len(rows))
        mean = coef[1] + corr * sd[1] / sd[0] * (level - coef[0])
        slope = pm.Normal("slope", mean, sd[1] * rest, shape=len(rows))
    else:
        one, two = (pm.Normal(name, shape=len(rows)) for name in ("one", "two"))
        level, slope = coef[0] + sd[0] * one, coef[1] + sd[1] * (corr * one + rest * two)
    pm.Deterministic("effect", pt.stack([level - coef[0], slope - coef[1]], axis=1))
    weights = [1, -level, -slope, -coef[2]]
    pairs = [(i, j) for i in range(4) for j in range(i + 1)]
    squares = sum((1 + (i > j)) * grams[:, i, j] * weights[i] * weights[j] for i, j in pairs).sum()
    pm.Potential("y", -len(table) * pt.log(sigma) - squares / (2 * sigma**2))
    return ["coef", "sigma", "sd", "corr", "effect"]


def signs(coef_sd, s2, nu):
    """Rows are (y, X), and every coefficient is positive."""
    root = np.linalg.qr(np.roll(table, -1, axis=1), mode="r")
    coef = pm.HalfNormal("coef", coef_sd, shape=len(root) - 1)
    sigma = pm.Deterministic("sigma", pm.Gamma("h", nu / 2, s2 / 2) ** -0.5)
    z = (root[:, -1] - pt.dot(root[:, :-1].copy(), coef)) / sigma
    pm.Potential("y", -len(table) * pt.log(sigma) - (z**2).sum() / 2)
    return ["coef", "sigma"]


def chain():
    """Rows are the histories of units."""
    states = table.astype(int)
    m = states.max() + 1
    moves = np.bincount((states[:, :-1] * m + states[:, 1:]).ravel()).reshape(m, m)
    transition = pm.Dirichlet("transition", 1.0 + moves)
    shares = pt.linalg.solve((np.eye(m) - transition + 1).T, np.ones(m))
    pm.Potential("first", (np.bincount(states[:, 0]) * pt.log(shares)).sum())
    return ["transition"]


started = time.process_time()
with pm.Model() as model:
    names = {"panel": panel, "signs": signs, "chain": chain}[kind](*settings)
compiled = nutpie.compile_pymc_model(model)
ready = time.process_time()
options = {"chains": 1, "cores": 1, "seed": 1, "progress_bar": False}
adaptation = "diag" if kind == "panel" else "low_rank"
trace = nutpie.sample(compiled, draws=draws, tune=500, adaptation=adaptation, **options)
seconds = time.process_time() - ready
np.hstack([trace.posterior[name].values.reshape(draws, -1) for name in names]).tofile(out)
print(json.dumps({"seconds": seconds, "compiling": ready - started}))
