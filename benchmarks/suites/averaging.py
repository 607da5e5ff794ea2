"""Averaging against one pass of NumPy, the chain against loops, and the fit against LassoCV."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import celer
import numpy as np
from sklearn import linear_model
from sklearn.model_selection import KFold

from benchmarks.harness import Comparison, best_time, clock
from cslite import datasets
from cslite._checks import Array
from cslite.averaging import (
    BlockAverager,
    average_rows,
    averaged_regression,
    f_design,
    markov_chain,
)

# A peer's tolerance and the decades of penalties that it tries, from the cheapest upwards.
EFFORTS = [(1e-2, 3), (1e-3, 3), (1e-4, 3), (1e-5, 3), (1e-4, 4), (1e-6, 4), (1e-6, 5), (1e-8, 5)]


def run() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    X = f_design(7500, 10000, rng=rng)
    yield from averaging(X, "contiguous", "strided", "shuffled")
    yield from averaging(X.astype(np.float32), "contiguous")
    yield from averaging(X.T, "contiguous", "shuffled")
    yield from averaging(f_design(20000, 465, rng=rng), "contiguous", "shuffled")
    for N, n, block in (1000, 50, 10), (10**6, 10, 2):
        yield short_groups(f_design(N, n, rng=rng), block)
    yield stream(X)
    yield from chains(rng)
    for block, n in (100, 10000), (30, 10000), (100, 200), (1, 200):
        yield simulated_fit(np.ascontiguousarray(X[:, :n]), block, rng)
    if datasets.available("ujiindoorloc"):
        yield indoor_fit()


def averaging(X: Array, *groupings: str) -> Iterator[Comparison]:
    y, layout = np.ones(len(X)), "C" if X.flags.c_contiguous else "Fortran"
    for grouping in groupings:
        call = partial(average_rows, X, y, 100, grouping=grouping, rng=0)
        X_bar, _, counts = call()
        np.testing.assert_allclose(counts @ X_bar, X.sum(axis=0, dtype=float))
        yield Comparison(
            f"{grouping} averages of {len(X)} × {X.shape[1]}, {X.dtype}, {layout} order",
            best_time(call),
            {"one X.sum(axis=0)": best_time(partial(X.sum, axis=0))},
            "The group sums add up to the column sums.",
            target=1 / 1.3,
            note="Both are bound by reading X once."
            + " Shuffling adds jumps in memory." * (grouping == "shuffled"),
        )


def numpy_means(X: Array, Y: Array, block: int) -> tuple[Array, Array]:
    k = len(X) // block
    return X.reshape(k, block, -1).mean(axis=1), Y.reshape(k, block, -1).mean(axis=1)


def short_groups(X: Array, block: int) -> Comparison:
    ours, peer = (partial(f, X, X[:, :1].copy(), block) for f in (average_rows, numpy_means))
    np.testing.assert_allclose(ours()[0], peer()[0])
    return Comparison(
        f"averages of {len(X)} × {X.shape[1]} in blocks of {block}",
        best_time(ours),
        {"NumPy's reshape and mean": best_time(peer)},
        "The averages agree.",
        note="So small a call is mostly checks of the input." if X.size < 10**5 else "",
    )


def stream(X: Array) -> Comparison:
    chunks = [(chunk, np.ones(len(chunk))) for chunk in np.split(X, 25)]

    def ours() -> Array:
        averager = BlockAverager(100)
        for chunk in chunks:
            averager.update(*chunk)
        return averager.averages()[0]

    def peer() -> Array:
        return np.vstack([numpy_means(*chunk, 100)[0] for chunk in chunks])

    np.testing.assert_allclose(ours(), peer())
    return Comparison(
        f"averages of {len(X)} × {X.shape[1]}, streamed in {len(chunks)} chunks",
        best_time(ours),
        {"NumPy's reshape and mean": best_time(peer)},
        "The averages agree.",
        note="Both are bound by reading X once.",
    )


def loop(noise: Any, x: Any, sin: Any, exp: Any) -> Array:
    states = []
    for zeta in noise:
        x = 0.9 * x + sin(x) + 1 / (1 + exp(-x)) + 0.1 * exp(-abs(x)) + zeta
        states.append(x)
    return np.array(states)


def chains(rng: np.random.Generator) -> Iterator[Comparison]:
    one, many = rng.f(8, 5, 10**6), rng.f(8, 5, (1000, 1000))
    for case, noise, name, peer, target in (
        ("one chain", one, "Python loop", partial(loop, one.tolist(), 0.0, math.sin, math.exp), 20),
        ("1000 chains", many, "NumPy, all at once", partial(loop, many, 0.0, np.sin, np.exp), 2),
    ):
        np.testing.assert_allclose(markov_chain(noise), peer(), rtol=1e-6)
        yield Comparison(
            f"{case}, a million steps in all",
            best_time(partial(markov_chain, noise)),
            {name: best_time(peer)},
            "From the same noise, the states agree to 1e-6.",
            target=target,
        )
    yield Comparison(
        "a million F(8, 5) entries",
        best_time(partial(f_design, 1000, 1000, rng=rng)),
        {"NumPy": best_time(partial(rng.f, 8, 5, (1000, 1000)))},
        "Both sample the law exactly.",
    )


def scikit_learn_cv(A: Array, b: Array, tol: float, decades: int) -> Array:
    model = linear_model.LassoCV(alphas=6 * decades + 1, eps=10.0**-decades, cv=10, tol=tol)
    return model.fit(A, b).coef_


def celer_cv(A: Array, b: Array, tol: float, decades: int) -> Array:
    """The steps of celer.LassoCV, which cannot be constructed under scikit-learn 1.9."""
    A = A - A.mean(axis=0)
    alphas = abs(b @ A).max() / len(b) * np.logspace(0, -decades, 6 * decades + 1)
    errors = np.zeros(len(alphas))
    for seen, unseen in KFold(10).split(A):
        C, c = A - A[seen].mean(axis=0), b - b[seen].mean()
        coefs = celer.celer_path(C[seen], c[seen], "lasso", alphas=alphas, tol=tol, prune=True)[1]
        errors += ((C[unseen] @ coefs - c[unseen, None]) ** 2).mean(axis=0)
    best = alphas[[errors.argmin()]]
    return celer.celer_path(A, b, "lasso", alphas=best, tol=tol, prune=True)[1][:, 0]


def lasso_cv(model: Any, X: Array, Y: Array, block: int, shuffle: bool) -> Array:
    """Coefficients from NumPy's averages and a peer's LassoCV, with our folds."""
    k = len(X) // block
    if shuffle:  # the groups that cslite draws; unscaled, as the peers then predict better
        rows = np.random.default_rng(0).permutation(len(X))[: k * block].reshape(k, block)
        A, B = np.array([X[r].mean(axis=0) for r in rows]), Y[rows].mean(axis=1)
        scale = np.ones(X.shape[1])
    else:
        A, B = numpy_means(X, Y, block)
        scale = A.std(axis=0)
    A, B = np.asfortranarray(A / scale), B - B.mean(axis=0)
    with warnings.catch_warnings(action="ignore"):
        return np.array([model(A, b) / scale for b in B.T]).T


def compare_fits(
    case: str, X: Array, Y: Array, block: int, shuffle: bool, error: Any, note: str
) -> Comparison:
    grouping = "shuffled" if shuffle else "contiguous"
    ours = partial(averaged_regression, X, Y, block, grouping=grouping, rng=0)
    reached, peers = error(ours().coef), {}
    for name, model in ("celer", celer_cv), ("scikit-learn", scikit_learn_cv):
        for tol, decades in EFFORTS:
            call = partial(lasso_cv, partial(model, tol=tol, decades=decades), X, Y, block, shuffle)
            start = clock()
            if error(call()) <= 1.05 * reached:
                peers[f"NumPy and {name}"] = best_time(call)
                break
            if peers and clock() - start > 1.5 * min(peers.values()):
                break  # it can no longer be the fastest peer
    return Comparison(
        f"cross-validated fit, {case}",
        best_time(ours),
        peers,
        "The same ten folds; each peer's cheapest setting within 5% of our error.",
        target=3,
        note=note,
    )


def simulated_fit(X: Array, block: int, rng: np.random.Generator) -> Comparison:
    (N, n), a = X.shape, np.zeros((X.shape[1], 1))
    a[rng.choice(n, 7, replace=False), 0] = rng.uniform(0, 10, 7)
    Y = X @ a + rng.normal(0, 0.1**0.5, (N, 1))
    case = f"{N} × {n} in blocks of {block}"
    note = "cslite proves each fit, and tries smaller penalties while the error falls."
    return compare_fits(case, X, Y, block, False, lambda z: np.linalg.norm(z - a), note)


def indoor_fit() -> Comparison:
    data = datasets.ujiindoorloc()
    X, Y = data.train.strength, data.train.position
    X_new, Y_new = (
        data.validation.strength - X.mean(axis=0),
        data.validation.position - Y.mean(axis=0),
    )

    def metres(coef: Array) -> float:
        return np.linalg.norm(X_new @ coef - Y_new, axis=1).mean()

    note = "Rough solutions predict as well here, so the peers stop early; cslite proves each."
    return compare_fits("UJIIndoorLoc in shuffled blocks of 200", X, Y, 200, True, metres, note)
