"""Files damaged at random give draws or one of our own errors, and never another exception."""

import random
from contextlib import suppress

import pytest

from posteriors import Draws, InputError, read_draws, read_table

ROWS = "".join(f"{i // 25},{i % 25},-0.{i},{i}e-1,{i % 7}\n" for i in range(50))
SAMPLES = {
    "stan.csv": "# stan_version_major = 2\n# thin = 2\n# num_warmup = 4\n# save_warmup = 1\n"
    f"lp__,divergent__,b.1,b.2,x\n{ROWS}# Elapsed\n",
    "plain.csv": f"chain,draw,log_weight,b[1],x\n{ROWS}",
    "short.csv": '"";"x";"weight";"day"\n"1";1,5;0,5;31.01.2024\n"2";2;0,5;01.02.2024\n',
    "saved.csv": "b[1,1],x,.chain,.iteration,.draw,.log_prior,.exact\n".replace(
        "b[1,1]", '"b[1,1]"'
    )
    + "1,2,1,1,1,0,1\n3,4,1,2,2,0,1\n",
    "coda.out": "".join(f"{i % 3} {i}.5\n" for i in range(6)),
    "coda.ind": "x 1 3\nb[1] 4 6\n",
}
SCRAPS = [
    *b'\n\r\t ,;"#[].-\0\xff0x',
    b"nan",
    b"-inf",
    b"1e999",
    b"9" * 30,
    b"TRUE",
    b"\n\n",
    b"__",
]


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(min(len(data), rng.choice([120, len(data)])) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 10, len(data)])
        scrap = rng.choice([*SCRAPS, b"", data[start - rng.randrange(20) : start]])
        data = data[:start] + (bytes([scrap]) if isinstance(scrap, int) else scrap) + data[stop:]
    return data


@pytest.mark.parametrize("name", [*SAMPLES, "saved.parquet"])
def test_only_our_errors_come_out(tmp_path, name, seeds=range(30)):
    for each, text in SAMPLES.items():
        (tmp_path / each).write_text(text)
    Draws({"x": [1.0, 2.0]}, [1, 2]).save(tmp_path / "saved.parquet")
    path = tmp_path / name
    original = path.read_bytes()
    assert "x" in read_draws(path)
    for seed in seeds:
        rng = random.Random(seed)
        path.write_bytes(damaged(original, rng))
        with suppress(InputError):
            draws = read_draws(path, rng.choice([None, "x"]))
            assert {len(draws[each].values) for each in draws} == {draws.n_chains * draws.n_draws}
        with suppress(InputError):
            read_table(path, dates=True)
