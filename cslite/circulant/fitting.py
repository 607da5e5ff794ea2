"""Fit P S C to the action of A on data, with a stationary prior.

Every fit here minimises ``|(A - P S C) X.T|^2 / p + tau tr(E S0 E.T)``, where E is
A - P S C and S0 is the circulant covariance with the mean power spectrum of the p samples.
Unless tau is given, P also allows for rows of A that are leading principal components of X.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, rfft
from scipy.linalg import cho_factor, cho_solve, cholesky, pinvh, solve_triangular
from scipy.optimize import minimize

from cslite._checks import Array, array, choice, integer, number
from cslite._progress import progress
from cslite.circulant._common import (
    MAX_ORDER,
    correlate,
    energy,
    filter_gradient,
    indices,
    training_set,
)
from cslite.circulant._validation import leave_one_out, sample_shares
from cslite.circulant.operators import CirculantApproximation, FourierApproximation, fourier_parts


def approximate(
    A: ArrayLike,
    X: ArrayLike,
    features: int,
    *,
    method: str = "fourier",
    shape: Sequence[int] | None = None,
    tau: float | None = None,
    steps: int = 50,
) -> CirculantApproximation:
    """A fast operator P S C that acts as A does on samples like the rows of X.

    A is (m, n), and X is (p, n), centred if A expects that. The method "fourier" keeps the
    frequencies at which A and X are both strong; a frequency takes two `features`, so it may
    use one fewer than asked. "learned" keeps `features` rows, on an even grid over the `shape`
    of one sample, and optimises the filter by `steps` steps of L-BFGS. Leave-one-out on X
    chooses the prior's weight `tau`, unless it is given (1e-10 or more).

    A leading principal component of X holds a faint copy of each sample, which causes an error
    on that sample, its echo, that new inputs do not suffer. A row of A is recognised as such if
    it comes from these very samples, centred in the same way, and A lacks no clearly stronger
    component. Leave-one-out then ignores the echo, and P is fitted with half of it removed.
    With `tau` given, P is fitted to A X.T as it stands, so `tau=op.tau` need not reproduce `op`.

    `features` may exceed 8192 only if the method is "fourier" and p does not.

    >>> rng = np.random.default_rng(0)
    >>> A, X = rng.normal(size=(4, 256)), rng.normal(size=(300, 256)).cumsum(axis=1)
    >>> op = approximate(A, X[:200], 63)
    >>> exact = A @ X[200:].T
    >>> op.features, bool(np.linalg.norm(op @ X[200:].T - exact) < 0.2 * np.linalg.norm(exact))
    (63, True)
    """
    problem = _Problem(A, X, tau)
    n = problem.n
    features, steps = integer(features, "features", 1, n), integer(steps, "steps", 0)
    sides = tuple(integer(side, "shape") for side in np.ravel(n if shape is None else shape))
    if math.prod(sides) != n:
        raise ValueError(f"shape {sides} does not hold the {n} entries of a sample")
    if choice(method, "method", ("fourier", "learned")) == "fourier":
        return problem.fit_bins(features)
    rows, c = _grid(sides, features), _blur(sides, features)
    return problem.fit_rows(problem.learn_filter(c, rows, steps) if steps else c, rows)


def fit_post_processing(
    A: ArrayLike, X: ArrayLike, c: ArrayLike, rows: ArrayLike, *, tau: float | None = None
) -> CirculantApproximation:
    """As `approximate`, but for a given filter `c` and at most 8192 `rows`: only P is fitted."""
    problem, c = _Problem(A, X, tau), array(c, "c", 1)
    if c.size != problem.n or not c.any():
        raise ValueError(f"c must be a filter of {problem.n} entries, not all zero")
    return problem.fit_rows(c, indices(rows, "rows", problem.n))


class _Problem:
    """What the fits share: the targets Y, the spectra of A and X, and the prior."""

    def __init__(self, A: ArrayLike, X: ArrayLike, tau: float | None) -> None:
        self.tau = None if tau is None else number(tau, "tau", 1e-10)
        single = all(getattr(B, "dtype", None) == np.float32 for B in (A, X))
        self.dtype = np.float32 if single else np.float64
        self.A, self.X, self.Y = training_set(A, X)
        self.p, self.n = self.X.shape
        self.A_hat, self.X_hat = rfft(self.A), rfft(self.X)
        power = energy(self.X_hat) / (self.p * self.n)  # the eigenvalues of S0
        self.power = power + 1e-10 * power.mean()  # no frequency is ruled out altogether

    def fit_bins(self, features: int) -> FourierApproximation:
        n = self.n
        _check_order(min(features, self.p))
        ranked = np.argsort(-energy(self.A_hat) * self.power, kind="stable")
        costs = np.where(2 * ranked % n == 0, 1, 2)
        kept = costs.cumsum() <= features
        if costs[kept].sum() < features:  # the last place can hold only a real bin
            kept[np.flatnonzero(~kept & (costs == 1))[:1]] = True
        bins = np.sort(ranked[kept])
        parts, lengths = fourier_parts(bins, n)
        spread = np.sqrt(lengths * self.power[parts // 2])  # under the prior, uncorrelated

        def own_coefficients(B_hat: Array) -> Array:
            return B_hat.view(float)[:, parts] * (spread / lengths)

        P, tau = self._ridge(self.X_hat.view(float)[:, parts] / spread, own_coefficients)
        op = FourierApproximation((P / spread).astype(self.dtype), bins, n)
        op.tau = tau
        return op

    def fit_rows(self, c: Array, rows: Array) -> CirculantApproximation:
        c_hat = rfft(c)
        Z, gram = self._features(c_hat, rows)
        L = cholesky(gram, lower=True)

        def whiten(B: Array) -> Array:  # makes the features uncorrelated under the prior
            return solve_triangular(L, B.T, lower=True).T

        P, tau = self._ridge(whiten(Z), lambda B_hat: whiten(self._cross(B_hat, c_hat, rows)))
        P = solve_triangular(L.T, P.T).T
        op = CirculantApproximation(P.astype(self.dtype), rows, c)
        op.tau = tau
        return op

    def learn_filter(self, c: Array, rows: Array, steps: int) -> Array:
        """Minimise over c, with P solved for at each step and so absent from the gradient."""
        tau, n, p = self.fit_rows(c, rows).tau, self.n, self.p
        floor = 1e-12 * np.sum(self.Y**2) / p

        def log_objective(c: Array) -> tuple[float, Array]:  # the log frees L-BFGS of units
            c_hat = rfft(c)
            Z, gram = self._features(c_hat, rows)
            cross = self._cross(self.A_hat, c_hat, rows)
            normal = cho_factor(Z.T @ Z / p + tau * gram)
            M = np.zeros((len(cross), n))  # P S
            M[:, rows] = P = cho_solve(normal, Z.T @ self.Y / p + tau * cross.T).T
            M_hat, R = rfft(M), self.Y - Z @ P.T
            E_hat = self.A_hat - M_hat * c_hat
            prior = tau * irfft(energy(E_hat) * self.power, n)[0]
            G = R.T @ self.X / p + tau * irfft(E_hat * self.power, n)
            value = np.sum(R**2) / p + prior + floor
            return math.log(value), -2 * filter_gradient(M_hat, G) / value

        with progress(None, "learning the filter", steps) as bar:
            lbfgs = partial(minimize, method="L-BFGS-B", jac=True, callback=lambda _: bar.update())
            start = c / np.linalg.norm(c)
            return lbfgs(log_objective, start, options={"maxiter": steps, "gtol": 0}).x

    def _features(self, c_hat: Array, rows: Array) -> tuple[Array, Array]:
        """The samples' features S C x, and their covariance under the prior."""
        _check_order(rows.size)
        lags = irfft(np.abs(c_hat) ** 2 * self.power, self.n)
        lags[0] *= 1 + 1e-10  # the rows of a band-limited filter may be dependent
        return correlate(self.X_hat, c_hat, self.n)[:, rows], lags[rows[:, None] - rows]

    def _cross(self, B_hat: Array, c_hat: Array, rows: Array) -> Array:
        """The prior's covariance of B x with S C x, from the real FFTs of the rows of B."""
        return correlate(B_hat, c_hat * self.power, self.n)[:, rows]

    def _ridge(self, Z: Array, prior_fit: Callable[[Array], Array]) -> tuple[Array, float]:
        """Minimise ``|Y - Z P.T|^2 + p tau |P - P0|^2``, through the smaller Gram matrix.

        `prior_fit` takes the real FFTs of an operator's rows to its best P under the prior alone.
        """
        P0 = prior_fit(self.A_hat)
        R, wide = self.Y - Z @ P0.T, Z.shape[1] >= self.p
        tau = self.tau
        if tau is None:
            tau, echo = leave_one_out(Z, R, *self._copies(Z, R, prior_fit))
            # The estimate holds chance errors too, so removing all of it can do harm.
            R -= echo / 2
        gram = Z @ Z.T if wide else Z.T @ Z
        normal = cho_factor(gram + self.p * tau * np.eye(len(gram)))
        return P0 + (Z.T @ cho_solve(normal, R) if wide else cho_solve(normal, Z.T @ R)).T, tau

    def _copies(
        self, Z: Array, R: Array, prior_fit: Callable[[Array], Array]
    ) -> tuple[Array, list[tuple[Array, Array]]]:
        """Each sample's shares in the rows of A, and in factors the residuals that it causes."""
        shares = sample_shares(self.A, self.X, self.Y)
        principal = shares.any(axis=0)
        if not principal.any():
            return shares, []
        # A sample's part within the components' span only rotates them, and causes no error.
        # Residuals are linear in the row, so take those of the sample less those of that part.
        rows = self.A[principal]
        within = self.Y[:, principal] @ pinvh(rows @ rows.T)
        return shares, [(self.X, self.X), (Z, -prior_fit(self.X_hat)), (R[:, principal], -within)]


def _check_order(order: int) -> None:
    if order > MAX_ORDER:
        raise ValueError(f"this fit is limited to {MAX_ORDER} features: ask for fewer")


def _grid(shape: tuple[int, ...], count: int) -> Array:
    """The flat indices of `count` points spread evenly over an array of this shape."""
    if not shape:
        return np.zeros(1, np.intp)
    side, rest = shape[0], math.prod(shape[1:])
    lines = round(side * (count / (side * rest)) ** (1 / len(shape)))
    lines = min(max(lines, math.ceil(count / rest)), count)
    shares = np.diff(np.arange(lines + 1) * count // lines)
    starts = (2 * np.arange(lines) + 1) * side // (2 * lines) * rest
    return np.concatenate([s + _grid(shape[1:], k) for s, k in zip(starts, shares, strict=True)])


def _blur(shape: tuple[int, ...], count: int) -> Array:
    """A Gaussian filter about index 0, with half the grid's spacing as its deviation."""
    deviation = 0.5 * (math.prod(shape) / count) ** (1 / max(1, sum(side > 1 for side in shape)))
    offsets = np.indices(shape).reshape(len(shape), -1).T - np.array(shape) // 2
    distances = (offsets**2).sum(axis=1)
    return np.roll(np.exp(-distances / (2 * deviation**2)), -distances.argmin())
