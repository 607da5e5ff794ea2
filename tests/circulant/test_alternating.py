from itertools import permutations

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import circulant

from cslite.circulant import alternating, alternating_fit


def problem(p=24, n=16, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3, n)), rng.normal(size=(p, n)), rng.normal(size=(3, n))


@pytest.mark.parametrize(("p", "n"), [(24, 16), (7, 15)])
def test_filter_step_matches_cvxpy(p, n):
    A, X, M = problem(p, n)
    c = cp.Variable(n)
    C = cp.vstack([c[np.roll(np.arange(n), f)] for f in range(n)])
    cp.Problem(cp.Minimize(cp.sum_squares((A - M @ C) @ X.T) + 0.1 * cp.sum_squares(C))).solve(
        cp.CLARABEL
    )
    ours = alternating._filter_step(np.fft.rfft(X), X @ A.T, M, np.zeros(n), 0.1, 200)
    np.testing.assert_allclose(ours, c.value, atol=1e-6)


@pytest.mark.parametrize("lam", [1, 20])
@pytest.mark.parametrize(("p", "n"), [(24, 16), (7, 15)])
def test_matrix_step_matches_cvxpy(p, n, lam):
    A, Z, start = problem(p, n)
    M = cp.Variable(A.shape)
    objective = cp.sum_squares((A - M) @ Z.T) + lam * cp.sum(cp.norm(M, axis=0))
    least = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    support = np.linalg.norm(M.value, axis=0) > 1e-4
    M.value = alternating._matrix_step(Z @ A.T, Z, start, lam, 200)
    assert objective.value == pytest.approx(least, rel=1e-6)
    np.testing.assert_array_equal(M.value.any(axis=0), support)


def test_row_selection_matches_brute_force():
    A, Z, _ = problem(n=6)
    Y = Z @ A.T
    best = min(permutations(range(6), 3), key=lambda rows: np.sum((Y - Z[:, rows]) ** 2))
    np.testing.assert_array_equal(alternating._select_rows(Y, Z), np.eye(6)[list(best)])


@pytest.mark.parametrize("post_processing", [True, False])
@pytest.mark.parametrize("inner_iter", [1, 200])
@pytest.mark.parametrize(("p", "n"), [(24, 16), (7, 15), (40, 9)])
def test_objective_never_rises_and_is_that_of_the_operator(p, n, inner_iter, post_processing):
    A, X, _ = problem(p, n, seed=p)
    fit = alternating_fit(A, X, 2, 0.1, post_processing=post_processing, inner_iter=inner_iter)
    op, falls = fit.operator, -np.diff(fit.objectives) / fit.objectives[:-1]
    assert fit.success and -1e-12 <= falls[-1] <= 1e-3 < falls[:-1].min()
    value = np.sum((A @ X.T - op @ X.T) ** 2) + 0.1 * np.sum(circulant(op.c) ** 2)
    if post_processing:
        value += 2 * np.linalg.norm(op.P, axis=0).sum()
    else:
        np.testing.assert_array_equal(op.P, np.eye(3))
    assert fit.objectives[-1] == pytest.approx(value)


def test_running_out_of_rounds_is_not_success():
    fit = alternating_fit(*problem()[:2], 2, 0.1, tol=0, max_iter=2)
    assert not fit.success and len(fit.objectives) == 3


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_only_lam_squared_mu_matters_at_any_scale(scale):
    A, X, _ = problem()
    first = alternating_fit(A, X, 4, 0.1)
    second = alternating_fit(A, scale * X, 40 * scale**2, 0.001 * scale**2)
    np.testing.assert_allclose(second.objectives / scale**2, first.objectives, rtol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lam": 1e4}, "collapses the fit to zero"),
        ({"mu": 1e9}, "collapses the fit to zero"),
        ({"mu": 1e9, "post_processing": False}, "collapses the fit to zero"),
        ({"lam": 1e-30}, "lost in rounding"),
        ({"lam": 0}, "lam must"),
        ({"mu": -1}, "mu must"),
        ({"max_iter": 0}, "max_iter must"),
        ({"A": np.ones((17, 16)), "post_processing": False}, "m <= n"),
    ],
)
def test_bad_input_and_collapse_are_reported(change, message):
    A, X, _ = problem()
    with pytest.raises(ValueError, match=message):
        alternating_fit(**{"A": A, "X": X, "lam": 1, "mu": 0.1} | change)
