"""Time cslite and other libraries on one dense l1 problem, each library at its best."""

import logging
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import celer
import cvxpy as cp
import numpy as np
from numpy.linalg import norm
from scipy.sparse.linalg import aslinearoperator
from sklearn import linear_model
from spgl1 import spgl1

import cslite as cs
from benchmarks.harness import Comparison, best_time
from benchmarks.task import Task
from cslite._checks import Array

MATCHED = (
    "objective and misfit within 1e-6 of the optimum, at each peer's loosest such tolerance and "
    "in its favourite memory order; cslite's certificate is checked to 1e-9"
)
TOLERANCES = 10.0 ** -np.arange(1, 11)
Peer = Callable[[Task], float]


def each_column(solve: Callable[[Array], Array], task: Task) -> Array:
    return np.stack([solve(y) for y in task.Y.T], axis=-1)


def lars(task: Task) -> float:
    def solve(A: Array, y: Array) -> Array:
        scale = 1e3  # without it, an absolute tolerance stops the path early
        alphas = scale * task.lams / len(A)
        options = {"method": "lasso", "alpha_min": alphas[-1], "max_iter": 10 * min(A.shape)}
        knots, _, coefs = linear_model.lars_path(
            A, scale * y, return_path=len(alphas) > 1, **options
        )
        if len(alphas) > 1:  # the path is linear between its knots
            at = np.interp(-alphas, -knots, np.arange(len(knots)))
            left, right = np.floor(at).astype(int), np.ceil(at).astype(int)
            coefs = (coefs[:, left] * (1 - at + left) + coefs[:, right] * (at - left)).T
        return coefs / scale

    orders = np.ascontiguousarray(task.A), np.asfortranarray(task.A)
    return min(task.time(lambda A: each_column(partial(solve, A), task), [A]) for A in orders)


def coordinate_descent(task: Task) -> float:
    A, alphas = np.asfortranarray(task.A), task.lams / len(task.A)

    def solve(use_gram: bool, tol: float) -> Array:
        gram = A.T @ A if use_gram else False
        options = {"alphas": alphas, "tol": tol, "precompute": gram, "max_iter": 100_000}
        options["positive"] = task.nonneg

        def fit(y: Array) -> Array:
            y = np.array(y, A.dtype)
            known = {"Xy": y @ A if use_gram else None, "check_input": False}
            return linear_model.lasso_path(A, y, **known, **options)[1].T

        return each_column(fit, task)

    ways = [False, True] if len(A) >= A.shape[1] else [False]
    return min(task.time(partial(solve, use_gram), TOLERANCES) for use_gram in ways)


def working_sets(task: Task) -> float:
    A, alphas = np.asfortranarray(task.A), task.lams / len(task.A)

    def fit(tol: float, y: Array) -> Array:
        options = {"alphas": alphas, "tol": tol, "prune": True, "positive": task.nonneg}
        return celer.celer_path(A, np.array(y, A.dtype), "lasso", **options)[1].T

    return task.time(lambda tol: each_column(partial(fit, tol), task), TOLERANCES)


def adelie(task: Task) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "task.npz")
        np.savez(file, **task._asdict())
        command = [os.environ["ADELIE_PYTHON"], "-m", "benchmarks.adelie_peer", str(file)]
        return float(subprocess.check_output(command).split()[-1])


def for_spgl1(A: Any) -> Any:
    """A as an operator for SPGL1, which needs `np.isreal` of it to be a NumPy boolean."""
    operator = copy(aslinearoperator(A))
    operator.imag = np.float64(0)  # for a complex problem, it goes by y and by `iscomplex`
    return operator


def spectral_gradient(task: Task) -> float:
    A = for_spgl1(task.A)

    def fit(tol: float, y: Array) -> Array:
        return spgl1(A, y, sigma=task.eta, opt_tol=tol, bp_tol=tol / 10, iter_lim=1000)[0]

    logging.getLogger("spgl1").setLevel(logging.ERROR)
    return task.time(lambda tol: each_column(partial(fit, tol), task), TOLERANCES[3:7])


def modelling(task: Task) -> float:
    def fit(tol: float, y: Array) -> Array:
        x = cp.Variable(task.A.shape[1])
        fits = cp.norm(task.A @ x - y) <= task.eta if task.eta else task.A @ x == y
        cp.Problem(cp.Minimize(cp.norm1(x)), [fits]).solve("CLARABEL", tol_gap_rel=tol)
        return np.asarray(x.value)

    return task.time(lambda tol: each_column(partial(fit, tol), task), [1e-6, 1e-7, 1e-8])


LARS: dict[str, Peer] = {"scikit-learn lars_path": lars}
DESCENT: dict[str, Peer] = {
    "scikit-learn coordinate descent": coordinate_descent,
    "celer": working_sets,
    "adelie": adelie,
}
SPGL1: dict[str, Peer] = {"SPGL1": spectral_gradient}
CVXPY: dict[str, Peer] = {"cvxpy": modelling}


def prove(A: Array, y: Array, lams: Any, eta: float, nonneg: bool, X: Array, U: Array) -> Task:
    """The Task that cslite has solved, once its dual vectors U have been checked here."""
    Y, penalties = y.reshape(len(y), -1), np.ravel(lams)
    X, U = (Z.reshape(len(penalties), -1, Y.shape[1]) for Z in (X, U))
    value, length = (U * Y).sum(axis=1), norm(U, axis=1)
    if np.isnan(eta):
        bound = penalties[:, None] * (value - penalties[:, None] * length**2 / 2)
    else:
        bound = value - eta * length
        assert np.all(norm(A @ X - Y, axis=1) <= eta + 1e-9 * norm(Y, axis=0))
    task, prices = Task(A, Y, penalties, eta, bound, nonneg), A.T @ U
    assert prices.max() <= 1 + 1e-9 and (X.min() >= 0 if nonneg else prices.min() >= -1 - 1e-9)
    assert np.allclose(task.objective(X), bound, rtol=1e-9, atol=0)
    return task


def distance_from_limits(seconds: float, task: Task, X: Array) -> str:
    """A time as a multiple of the products that it cannot do without, as BLAS makes them."""
    A, count = task.A.astype(float, copy=False), task.optimum.size
    U, B = (
        np.ones((count, len(A))),
        A[:, X.reshape(*task.lams.shape, A.shape[1], -1)[-1, :, 0] != 0],
    )
    one_pass, gram = best_time(lambda: U @ A, 0.1), best_time(lambda: B.T @ B, 0.1)
    unit = "one pass over A" if count == 1 else f"one product of A with all {count} proofs"
    text = f"cslite takes {seconds / one_pass:.1f} times as long as {unit}"
    if gram > one_pass:
        text += f", and {seconds / gram:.2g} times the Gram matrix of the answer's columns"
    return text + "."


def compare(
    case: str,
    A: Array,
    y: Array,
    peers: dict[str, Peer],
    *,
    lam: Any = None,
    eta: float = 0.0,
    weights: Array | None = None,
    nonneg: bool = False,
    cause: str = "",
    note: str = "",
    **options: Any,
) -> Comparison:
    """Basis pursuit; or the lasso, if `lam` is a number; or its path, if `lam` is an array.

    The peers get `weights` for nothing, as rescaled columns. If the speed-up is small, the note
    gives its `cause` and the distance from the limits.
    """
    ours: Callable[[], Any]
    if lam is None:
        ours = partial(cs.basis_pursuit, A, y, eta=eta)
    else:
        solver = cs.lasso if np.isscalar(lam) else cs.lasso_path
        ours, eta = partial(solver, A, y, lam, weights=weights, nonneg=nonneg), np.nan
    result: Any = ours()
    X, U = (result.coefs, result.duals) if np.ndim(lam) else (result.x, result.dual)
    if lam is None:
        lam = eta / norm(U)
    if weights is not None:
        A, X = A / weights, X * weights
    task = prove(A, y, lam, eta, nonneg, X, U)
    with warnings.catch_warnings(action="ignore"):  # peers complain at the settings we reject
        times = {name: peer(task) for name, peer in peers.items()}
    reached = {name: seconds for name, seconds in times.items() if seconds < np.inf}
    row, notes = Comparison(case, best_time(ours), reached, MATCHED, **options), [note]
    if row.speedup < (10 if row.headline else 2):
        notes += [cause, distance_from_limits(row.seconds, task, X)]
    if missed := ", ".join(name for name in times if name not in reached):
        notes.append(f"Not accurate enough: {missed}.")
    return replace(row, note=" ".join(filter(None, notes)))


def draw(
    m: int,
    n: int,
    s: int,
    noise: float = 0.0,
    correlation: float = 0.0,
    r: int | None = None,
    seed: int = 0,
) -> tuple[Array, Array]:
    """A Gaussian A whose neighbouring columns may be correlated, and y (r of them, if given)."""
    rng = np.random.default_rng(seed)
    A = cs.ensembles.gaussian(m, n, rng=rng)
    for j in range(1, n if correlation else 0):
        A[:, j] = correlation * A[:, j - 1] + np.sqrt(1 - correlation**2) * A[:, j]
    X = np.column_stack([cs.ensembles.sparse_signal(n, s, rng=rng) for _ in range(r or 1)])
    Y = A @ X + noise * rng.standard_normal((m, r or 1))
    return A, Y if r else Y[:, 0]
