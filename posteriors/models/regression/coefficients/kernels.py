"""Compiled chains for confined and for selected coefficients. Importing this imports numba.

Both fill each row of `out` after the first, which holds the start, with the coefficients and then
sigma. After each move of the coefficients, sigma^2 is a sum of squares over the next of `chi2`.
The loops avoid array expressions, which would take far longer to compile.
"""

import math

import numpy as np

from posteriors.arrays import Array
from posteriors.compiling import compiled

_PASSES = 4  # over the given lines, for each draw


@compiled
def _between(low: float, high: float, rng: np.random.Generator) -> float:
    """A standard normal draw in an interval, by whichever rejection suits it (Robert 1995)."""
    side = -1.0 if high < -low else 1.0
    low, high = (-high, -low) if side < 0 else (low, high)
    near = max(low, 0.0)
    rate = (near + math.sqrt(near * near + 4)) / 2
    while low < high:
        if (high - low) * rate < 1.5:
            x = low + (high - low) * rng.random()
            odds = (near - x) * (near + x) / 2
        elif low < 0:
            x, odds = rng.standard_normal(), 0.0
        else:
            x = low - math.log(1 - rng.random()) / rate
            odds = -((x - rate) ** 2) / 2
        if low <= x <= high and (odds == 0 or rng.random() < math.exp(odds)):
            return side * x
    return side * low


@compiled
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compiled
def _add(target: Array, weight: float, step: Array) -> None:
    for i in range(len(target)):
        target[i] += weight * step[i]


@compiled
def _set(target: Array, weight: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] = weight * source[i]


@compiled
def _project_out(vector: Array, frame: Array) -> None:
    for j in range(len(frame)):
        _add(vector, -_dot(vector, frame[j]), frame[j])


@compiled
def _along(z: Array, line: Array, speeds: Array, slack: Array, rng: np.random.Generator) -> None:
    """A Gibbs step of a confined standard normal along a line.

    `slack` is the distance from each wall, and `speeds` how fast that grows along the line.
    """
    length, low, high = math.sqrt(_dot(line, line)), -math.inf, math.inf
    for c in range(len(slack)):
        reach = -max(slack[c], 0.0) / speeds[c]
        low = reach if speeds[c] > 1e-14 * length and reach > low else low
        high = reach if speeds[c] < -1e-14 * length and reach < high else high
    here = _dot(z, line) / length
    step = (_between(here + low * length, here + high * length, rng) - here) / length
    _add(z, step, line)
    _add(slack, step, speeds)


@compiled
def _times(out: Array, matrix: Array, vector: Array) -> None:
    for i in range(len(out)):
        out[i] = _dot(matrix[i], vector)


@compiled
def _bounce(
    z: Array, speed: Array, time: float, walls: Array, floors: Array, frame: Array, work: Array
) -> None:
    """Exact Hamiltonian motion that reflects off the walls (Pakman and Paninski 2014).

    The directions in `frame` are held. Too many bounces end the path where it began, which is fair
    because its reverse would have had as many.
    """
    free, held, normal = work[0], work[1], work[2]
    _set(free, 1.0, z)
    _project_out(free, frame)
    _set(held, 1.0, z)
    _add(held, -1.0, free)
    for _ in range(100 + 20 * len(z)):
        # With u = tan(t / 2), the time to each wall solves a quadratic.
        soonest, hit = math.tan(time / 2), -1
        for c in range(len(walls)):
            a, b = _dot(walls[c], free), _dot(walls[c], speed)
            gap = _dot(walls[c], held) - floors[c]
            slack = max(a + gap, 0.0)
            square = b * b + slack * (a - gap)
            if square > 1e-24 and (b < 0 or a > gap):
                root = math.sqrt(square)
                u = slack / (root - b) if b < 0 else (root + b) / (a - gap)
                if u < soonest:
                    soonest, hit = u, c
        sine, cosine = 2 * soonest / (1 + soonest**2), (1 - soonest**2) / (1 + soonest**2)
        for i in range(len(z)):
            free[i], speed[i] = (
                cosine * free[i] + sine * speed[i],
                cosine * speed[i] - sine * free[i],
            )
        if hit < 0:
            _set(z, 1.0, held)
            _add(z, 1.0, free)
            return
        time -= 2 * math.atan(soonest)
        _set(normal, 1.0, walls[hit])
        _project_out(normal, frame)
        _add(speed, -2 * _dot(speed, normal) / _dot(normal, normal), normal)


@compiled
def wander(
    normals: Array,
    floors: Array,
    stiff: Array,
    lines: Array,
    slopes: Array,
    observed: Array,
    precisions: Array,
    turn: Array,
    squares: float,
    chi2: Array,
    out: Array,
    rng: np.random.Generator,
) -> None:
    """Sample g with ``normals @ g >= floors``, which is otherwise independent normal given sigma.

    Each `observed` is its slope times g plus an error, and g has prior mean 0 and `precisions`.
    The distance from each `stiff` wall, nearly exponential, takes a Gibbs step with the others
    held; a Hamiltonian path moves what is left, from noise that is rotated by the matrix `turn`.
    Gibbs steps along any `lines` serve where many walls crowd into a corner and defeat both.
    """
    count, size, held = len(floors), len(slopes), len(stiff)
    work, walls, levels = np.empty((8, size)), np.empty((count, size)), np.empty(count)
    sd, mean, z, line, noise = work[3], work[4], work[5], work[6], work[7]
    frame, edges = np.empty((held, size)), np.empty((held, size))
    slack, speeds = np.empty(count), np.empty((len(lines) + 1, count))
    for j in range(len(lines)):
        _times(speeds[j], normals, lines[j])
    for t in range(len(chi2)):
        h = out[t, size] ** -2
        for i in range(size):
            sd[i] = 1 / math.sqrt(h * slopes[i] ** 2 + precisions[i])
            mean[i] = h * slopes[i] * observed[i] * sd[i] ** 2
            z[i] = (out[t, i] - mean[i]) / sd[i]
        for c in range(count):
            levels[c] = floors[c] - _dot(normals[c], mean)
            for i in range(size):
                walls[c, i] = normals[c, i] * sd[i]
            slack[c] = _dot(walls[c], z) - levels[c]
        for j in range(held):  # an orthonormal frame, and edges that each cross only one wall
            _set(line, 1.0, walls[stiff[j]])
            _project_out(line, frame[:j])
            _project_out(line, frame[:j])
            length = math.sqrt(_dot(line, line))
            _set(frame[j], 1 / length, line)
            _set(edges[j], 1 / length, frame[j])
            for i in range(j):
                _add(edges[i], -_dot(edges[i], walls[stiff[j]]), edges[j])
        for j in range(held):
            _times(speeds[-1], walls, edges[j])
            _along(z, edges[j], speeds[-1], slack, rng)
        for j in range(_PASSES * len(lines)):
            for i in range(size):
                line[i] = lines[j % len(lines), i] / sd[i]
            _along(z, line, speeds[j % len(lines)], slack, rng)
        if held < size:
            for i in range(size):
                noise[i] = rng.standard_normal()
            _times(line, turn, noise)
            _project_out(line, frame)
            _bounce(z, line, 1.2 + 0.8 * rng.random(), walls, levels, frame, work)
        total = squares
        for i in range(size):
            out[t + 1, i] = mean[i] + sd[i] * z[i]
            total += (observed[i] - slopes[i] * out[t + 1, i]) ** 2
        out[t + 1, size] = math.sqrt(total / chi2[t])


@compiled
def _log_share(low: float, high: float) -> float:
    """The log probability of an interval under the standard normal."""
    low, high = (-high, -low) if high < -low else (low, high)
    if low < 30:
        return math.log(
            max(math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2)), 0.0) / 2
        )
    tail = -low * low / 2 - math.log(math.sqrt(2 * math.pi) * (low + 1 / low))
    return tail + math.log(1 - math.exp((low - high) * (low + high) / 2) * low / high)


@compiled
def _fill_row(
    j: int, table: Array, members: Array, precision: Array, gram: Array, h: float
) -> None:
    """Work out the swept table's row for a term that is out."""
    _set(table[j], h, gram[j])
    _add(table[j], 1.0, precision[j])
    for i in members:
        _add(table[j], -(h * gram[j, i] + precision[j, i]), table[i])
    for i in members:
        table[j, i] = table[i, j]


@compiled
def _pivot(j: int, side: float, table: Array, members: Array, diagonal: Array, pull: Array) -> None:
    """Sweep a term in (`side` 1) or out (-1). `members` are the other terms that are in."""
    row, pivot, own = table[j], diagonal[j], pull[j]
    for i in members:
        weight = row[i] / pivot
        _add(table[i], -weight, row)
        table[i, j] = side * weight
    for i in range(len(row)):
        diagonal[i] -= row[i] * row[i] / pivot
        pull[i] -= row[i] * own / pivot
    _set(row, side / pivot, row)
    row[j], diagonal[j], pull[j] = -1 / pivot, -1 / pivot, side * own / pivot


@compiled
def toggle_terms(
    precision: Array,
    shift: Array,
    gains: Array,
    signs: Array,
    order: Array,
    columns: Array,
    gram: Array,
    squares: float,
    chi2: Array,
    out: Array,
    rng: np.random.Generator,
) -> None:
    """Gibbs sampling of which terms are in, and of their coefficients.

    The prior's kernel is exp(shift'b - b'precision b / 2), times exp(gain) / sqrt(2 pi) for each
    term that is in. The rows of `columns` are those of [X y]', and `gram` their cross-products.

    Each coefficient moves along the line on which the others that are in stay at the same distance
    from their best values given it. That is as good as integrating them out, but lets `signs`
    bound the line. The swept table of the posterior precision gives every such line, and only the
    rows of terms that are in are kept up. Each sweep first builds it, taking those terms in
    `order` and redrawing each, and then offers every term a change.
    """
    size, signed = len(gains), _dot(signs, signs) > 0
    table, members = np.empty((size, size)), np.empty(size, np.intp)
    diagonal, pull, errors = np.empty(size), np.empty(size), np.empty(columns.shape[1])
    for t in range(len(chi2)):
        coef, h, count = out[t + 1, :size], out[t, size] ** -2, 0
        _set(coef, 1.0, out[t])
        for j in range(size):
            diagonal[j], pull[j] = h * gram[j, j] + precision[j, j], h * gram[j, size] + shift[j]
        for turn in range(2 * size):
            j, building = order[turn % size], turn < size
            present = coef[j] != 0 or gains[j] == math.inf
            if (building and not present) or (not building and gains[j] == math.inf and not signed):
                continue
            swept = present and not building
            if swept:  # put it last among the members
                for at in range(count):
                    if members[at] == j:
                        members[at], members[count - 1] = members[count - 1], j
            others = members[: count - swept]
            variance = -diagonal[j] if swept else 1 / max(diagonal[j], 1e-15 * h * gram[j, j])
            mean, rate = pull[j] * (1 if swept else variance), 1 / diagonal[j] if swept else -1.0
            if building:
                _fill_row(j, table, others, precision, gram, h)
                for later in order[turn + 1 :]:
                    mean -= table[j, later] * coef[later] * variance
            sd, low, high = math.sqrt(variance), -math.inf, math.inf
            if signed:
                for i in others:
                    speed = signs[i] * rate * table[i, j]
                    if speed > 0:
                        low = max(low, coef[j] - abs(coef[i]) / speed)
                    elif speed < 0:
                        high = min(high, coef[j] - abs(coef[i]) / speed)
            wanted = building or not low <= 0 <= high
            low, high = 0.0 if signs[j] > 0 > low else low, 0.0 if signs[j] < 0 < high else high
            low, high = (low - mean) / sd, (high - mean) / sd
            if not wanted:
                odds = (
                    gains[j]
                    + mean * mean / (2 * variance)
                    + (_log_share(low, high) if signed else 0)
                )
                wanted = rng.random() * (sd + math.exp(-odds)) < sd
            if not (wanted or present):
                continue
            value = mean + sd * _between(low, high, rng) if wanted else 0.0
            for i in others:
                coef[i] += (value - coef[j]) * rate * table[i, j]
            coef[j] = value
            if wanted != swept:
                if not present:
                    _fill_row(j, table, others, precision, gram, h)
                diagonal[j] = -variance if swept else 1 / variance
                _pivot(j, 1.0 if wanted else -1.0, table, others, diagonal, pull)
                members[len(others)], count = j, len(others) + wanted
        _set(errors, 1.0, columns[size])
        for i in members[:count]:
            _add(errors, -coef[i], columns[i])
        out[t + 1, size] = math.sqrt((squares + _dot(errors, errors)) / chi2[t])
