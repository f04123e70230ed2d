"""Time NumPyro or nutpie on one regression, with a dense or low-rank mass matrix.

Usage: nuts.py PEER KIND DATA.csv OUT.bin DRAWS COEF_SD S2 NU. Saves the draws, row after row, and
prints the seconds spent sampling (warm-up included) and compiling.
"""

import json
import sys
import time

import numpy as np

peer, kind, source, out = sys.argv[1:5]
draws, (coef_sd, s2, nu) = int(sys.argv[5]), map(float, sys.argv[6:9])
table = np.loadtxt(source, delimiter=",")
y, x = table[:, 0], np.ascontiguousarray(table[:, 1:])
WARM_UP = 500
seen = y > 0
signed = x * np.where(seen, 1, -1)[:, None]
# An expert would reduce a tobit's uncensored rows to their cross-products.
root = np.linalg.qr(np.column_stack([x[seen], y[seen]]), mode="r")


def numpyro_model():
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist
    from jax.scipy.special import log_ndtr, ndtr

    units = x.std(axis=0) + (np.ptp(x, axis=0) == 0)  # warm-up suffers if columns differ in scale
    scaled = numpyro.sample("scaled", dist.Normal(0, coef_sd * units))
    coef = numpyro.deterministic("coef", scaled / units)
    if kind == "probit":
        return numpyro.factor("y", log_ndtr(signed @ coef).sum())
    if kind == "ordered":
        gaps = numpyro.sample("gaps", dist.Exponential(0.5).expand([int(y.max()) - 1]))
        edges, ranks = jnp.r_[-1e3, 0, gaps.cumsum(), 1e3], y.astype(int)
        chances = ndtr(edges[ranks + 1] - x @ coef) - ndtr(edges[ranks] - x @ coef)
        return numpyro.factor("y", jnp.log(chances).sum())
    sigma = numpyro.sample("h", dist.Gamma(nu / 2, s2 / 2)) ** -0.5
    errors = y - x @ coef
    if kind == "tobit":
        z = (root[:, -1] - root[:, :-1] @ coef) / sigma
        total = log_ndtr(-x[~seen] @ coef / sigma).sum() - z @ z / 2 - seen.sum() * jnp.log(sigma)
    elif kind == "student":
        df = 2 + numpyro.sample("excess", dist.Exponential(1 / 18))
        total = dist.StudentT(df, 0, sigma).log_prob(errors).sum()
    elif kind == "ar":
        one, two = numpyro.sample("partial", dist.TruncatedNormal(low=-1, high=1).expand([2]))
        later = errors[2:] - one * (1 - two) * errors[1:-1] - two * errors[:-2]
        spreads = sigma / jnp.sqrt(jnp.array([(1 - one**2) * (1 - two**2), 1 - two**2]))
        total = dist.Normal(0, sigma).log_prob(later).sum()
        total += dist.Normal(jnp.array([0, one * errors[0]]), spreads).log_prob(errors[:2]).sum()
    else:
        ordered = dist.ImproperUniform(dist.constraints.positive_ordered_vector, (), (3,))
        sd = numpyro.sample("sd", ordered)
        total = (dist.Gamma(1.5, 1.5 * sigma**2).log_prob(sd**-2) - 3 * jnp.log(sd)).sum()
        alpha = numpyro.sample("alpha", dist.Normal(0, 3 * sigma).expand([3]))
        moves = numpyro.sample("moves", dist.Dirichlet(1 + 9 * jnp.eye(3)))
        first = jnp.linalg.solve((jnp.eye(3) - moves + 1).T, jnp.ones(3))

        def step(ahead, density):
            joint = ahead * density
            return joint @ moves / joint.sum(), joint.sum()

        densities = jnp.exp(dist.Normal(alpha, sd).log_prob(errors[:, None]))
        total += jnp.log(jax.lax.scan(step, first, densities)[1]).sum()
    return numpyro.factor("y", total)


def run_numpyro():
    import jax
    import numpyro
    from numpyro.infer.hmc import hmc
    from numpyro.infer.util import initialize_model

    numpyro.enable_x64()
    started = time.process_time()
    start, potential, constrain, _ = initialize_model(
        jax.random.key(0), numpyro_model, init_strategy=numpyro.infer.init_to_uniform(radius=0.01)
    )
    initialise, kernel = hmc(potential)
    state = initialise(start, WARM_UP, dense_mass=True, rng_key=jax.random.key(1))

    def chain(state):
        path = jax.lax.scan(lambda s, _: (s := kernel(s), s.z), state, length=WARM_UP + draws)[1]
        return jax.vmap(constrain)(path)

    compiled = jax.jit(chain).lower(state).compile()
    ready = time.process_time()
    made = jax.block_until_ready(compiled(state))
    seconds = time.process_time() - ready
    names = sorted(made, key=lambda name: name != "coef")
    return [np.asarray(made[name])[WARM_UP:] for name in names], seconds, ready - started


def pymc_model():
    import pymc as pm
    import pytensor.tensor as pt

    def log_phi(z):
        return pm.logcdf(pm.Normal.dist(), z).sum()

    with pm.Model() as model:
        coef = pm.Normal("coef", 0, coef_sd, shape=x.shape[1])
        if kind == "probit":
            pm.Potential("y", log_phi(pt.dot(signed, coef)))
            return model
        sigma = pm.Gamma("h", nu / 2, s2 / 2) ** -0.5
        if kind == "tobit":
            z = (root[:, -1] - pt.dot(root[:, :-1].copy(), coef)) / sigma
            exact = -(z**2).sum() / 2 - seen.sum() * pt.log(sigma)
            pm.Potential("y", log_phi(pt.dot(-x[~seen], coef) / sigma) + exact)
            return model
        ordered = pm.distributions.transforms.ordered
        alpha = pm.Normal("alpha", 0, 3 * sigma, shape=3, transform=ordered)
        sd = pm.Gamma("precision", 1.5, 1.5 * sigma**2, shape=3) ** -0.5
        weights, errors = pm.Dirichlet("weights", np.ones(3)), y - pt.dot(x, coef)
        parts = [
            weights[j] / sd[j] * pt.exp(-(((errors - alpha[j]) / sd[j]) ** 2) / 2) for j in range(3)
        ]
        pm.Potential("y", pt.log(sum(parts)).sum())
    return model


def run_nutpie():
    import nutpie

    started, model = time.process_time(), pymc_model()
    start = {"alpha": np.quantile(y, [0.1, 0.5, 0.9])} if kind == "mixture" else {}
    compiled = nutpie.compile_pymc_model(model, initial_points=start)
    ready = time.process_time()
    options = {"chains": 1, "cores": 1, "seed": 1, "progress_bar": False, "adaptation": "low_rank"}
    trace = nutpie.sample(compiled, draws=draws, tune=WARM_UP, **options)
    seconds = time.process_time() - ready
    return [trace.posterior[v.name].values[0] for v in model.free_RVs], seconds, ready - started


variables, seconds, compiling = {"numpyro": run_numpyro, "nutpie": run_nutpie}[peer]()
np.hstack([each.reshape(draws, -1) for each in variables]).tofile(out)
print(json.dumps({"seconds": seconds, "compiling": compiling}))
