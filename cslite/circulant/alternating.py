"""Jain and Haupt's Algorithm 1, with its start and its stopping rule repaired."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, rfft
from scipy.linalg.lapack import dposv
from scipy.optimize import Bounds, linear_sum_assignment, minimize
from scipy.sparse.linalg import LinearOperator, cg

from cslite._checks import Array, integer, number
from cslite._progress import progress
from cslite.circulant._common import MAX_ORDER, correlate, energy, training_set
from cslite.circulant.operators import CirculantApproximation


@dataclass(frozen=True)
class AlternatingFit:
    """The result of `alternating_fit`."""

    operator: CirculantApproximation  #: M C, with the non-zero columns of M as its P
    objectives: Array  #: at the start, and after each round
    success: bool  #: whether the stopping rule was met, which proves no optimality


def alternating_fit(
    A: ArrayLike,
    X: ArrayLike,
    lam: float,
    mu: float,
    *,
    post_processing: bool = True,
    tol: float = 1e-3,
    max_iter: int = 100,
    inner_iter: int = 200,
) -> AlternatingFit:
    """Minimise ``|(A - M C) X.T|^2 + lam |M|_21 + mu |C|^2`` over M and C in turn.

    ``|M|_21`` sums the norms of M's columns, so it drives some to zero. The start is
    M C = A, and each round ends by balancing the scales of M and C, so the result depends
    on ``lam^2 mu`` alone. A penalty so large that the fit vanishes raises ValueError.

    A is (m, n) and X is (p, n), with p or n at most 8192. Without `post_processing`, M only
    selects m distinct rows of C, and `lam` plays no part. Each step takes at most `inner_iter`
    iterations. The fit stops when a round lowers the objective by a share `tol` or less, or
    after `max_iter` rounds.
    """
    A, X, Y = training_set(A, X)
    m, n = A.shape
    lam, mu = number(lam, "lam", 0, strict=post_processing), number(mu, "mu", 0, strict=True)
    tol, inner_iter = number(tol, "tol", 0), integer(inner_iter, "inner_iter")
    if min(X.shape) > MAX_ORDER:
        raise ValueError(f"X is {X.shape}: use at most {MAX_ORDER} samples, or call approximate")
    if m > n and not post_processing:
        raise ValueError(f"without post-processing A needs m <= n, but it is {A.shape}")
    if len(X) > n:  # the objective sees only X.T @ X, which n rows can match
        X = np.linalg.qr(X, mode="r")
        Y = X @ A.T
    X_hat, c, Z = rfft(X), np.eye(1, n)[0], X
    M = A if post_processing else _select_rows(Y, Z)
    objectives: list[float] = []
    for t in progress(range(integer(max_iter, "max_iter") + 1), "alternating"):
        if t > 0:
            c = _filter_step(X_hat, Y, M, c, mu, inner_iter)
            Z = correlate(X_hat, rfft(c), n)
            M = _matrix_step(Y, Z, M, lam, inner_iter) if post_processing else _select_rows(Y, Z)
        fitted = Z @ M.T
        if np.linalg.norm(fitted) <= 1e-3 * np.linalg.norm(Y):
            raise ValueError(f"the penalty collapses the fit to zero: lower {lam=:g} or {mu=:g}")
        misfit, ridge = np.sum((Y - fitted) ** 2), mu * n * (c @ c)  # |C|^2 is n |c|^2
        sparsity, s = 0.0, 1.0
        if post_processing:  # (M / s, s C) has the same misfit, and this s the least penalty
            sparsity = lam * np.linalg.norm(M, axis=0).sum()
            s = np.cbrt(sparsity / (2 * ridge))
        M, c = M / s, c * s
        objectives.append(misfit + sparsity / s + ridge * s**2)
        if success := t > 0 and objectives[-2] - objectives[-1] <= tol * objectives[-2]:
            break
    rows = np.flatnonzero(M.any(axis=0)) if post_processing else M.argmax(axis=1)
    operator = CirculantApproximation(M[:, rows], rows, c)
    return AlternatingFit(operator, np.array(objectives), bool(success))


def _filter_step(X_hat: Array, Y: Array, M: Array, c: Array, mu: float, iterations: int) -> Array:
    """Ridge regression for the filter, by conjugate gradients from `c`.

    The unknowns are the real and imaginary parts of the filter's FFT, so no iteration needs one.
    """
    n, M_hat = c.size, rfft(M)
    # Parseval's identity counts twice each bin that stands for a conjugate pair.
    scale = np.sqrt(np.where(2 * np.arange(n // 2 + 1) % n == 0, 1, 2) / n)
    samples, M_conj = (X_hat * scale).view(float), M_hat.conj()

    def forward(u: Array) -> Array:  # M C X.T
        return (M_hat * u.view(complex)).view(float) @ samples.T

    def adjoint(R: Array) -> Array:
        return (M_conj * (R @ samples).view(complex)).sum(axis=0).view(float)

    # The normal matrix's diagonal: all of it, if X is stationary.
    diagonal = np.repeat(energy(M_hat) * energy(X_hat) / n + mu * n, 2)
    shape, start = (diagonal.size,) * 2, (rfft(c) * scale).view(float)
    H = LinearOperator(shape, lambda u: adjoint(forward(u)) + mu * n * u, dtype=float)
    preconditioner = LinearOperator(shape, lambda r: r / diagonal, dtype=float)
    u = cg(H, adjoint(Y.T), start, rtol=1e-7, maxiter=iterations, M=preconditioner)[0]
    return irfft(u.view(complex) / scale, n)


def _matrix_step(Y: Array, Z: Array, M: Array, lam: float, iterations: int) -> Array:
    """The group lasso ``min |Y - Z M.T|^2 + lam |M|_21``, from `M`.

    A column's norm is the least ``(|w|^2 / e + e) / 2`` over weights e >= 0. Given the
    weights, M is a ridge regression, which leaves a smooth convex problem in e.
    """
    norms = np.linalg.norm(M, axis=0)
    lost = f"{lam=:g} is lost in rounding beside X: raise it, or scale X down"
    if lam < 1e-14 * np.sum(Z**2 @ norms):
        raise ValueError(lost)
    unit = norms[norms > 0].mean()  # L-BFGS-B works best on weights near 1

    def dual(e: Array) -> Array:
        active = np.flatnonzero(e > 0)
        root = Z.take(active, axis=1) * np.sqrt(unit * e[active])
        kernel = root @ root.T
        kernel.flat[:: len(Z) + 1] += lam / 2
        # Cholesky, in place: on small problems SciPy's wrappers cost more than the solve.
        _, U, singular = dposv(kernel.T, Y, lower=True, overwrite_a=True)
        if singular:
            raise ValueError(lost)
        return U

    def objective(e: Array) -> tuple[float, Array]:  # in units of lam * unit / 2
        U = dual(e)
        return np.vdot(Y, U) / unit + e.sum(), 1 - ((U.T @ Z) ** 2).sum(axis=0)

    options = {"maxiter": iterations, "ftol": 1e-9}
    e = minimize(
        objective, norms / unit, jac=True, method="L-BFGS-B", bounds=Bounds(0), options=options
    ).x
    return dual(e).T @ Z * (unit * e)


def _select_rows(Y: Array, Z: Array) -> Array:
    """The sampling matrix S that minimises ``|Y - Z S.T|^2``: an assignment problem."""
    S = np.zeros((Y.shape[1], Z.shape[1]))
    S[linear_sum_assignment((Z**2).sum(axis=0) - 2 * Y.T @ Z)] = 1
    return S
