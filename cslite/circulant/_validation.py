"""Choose the prior's weight by leave-one-out, without being fooled by what has seen the sample."""

from functools import cache

import numpy as np
from numpy.linalg import multi_dot, norm
from scipy.linalg import eigh, orth, qr

from cslite._checks import Array

_DECADES = 4  # the search for tau goes this many powers of ten to each side of 1


def sample_shares(A: Array, X: Array, Y: Array) -> Array:
    """How much of sample i is in row k of A, if that is a leading component of X; else 0.

    A principal component a has ``X.T @ X @ a = lam * a``. With ``y = X @ a``, a column of Y,
    it is therefore the sum of the samples with the shares ``y / lam``.
    """
    lengths, energies = np.einsum("ij,ij->i", A, A), np.einsum("ij,ij->j", Y, Y)
    shares = Y * np.divide(lengths, energies, out=np.zeros(len(A)), where=energies > 0)
    # Comparing those sums with A along a few directions is much cheaper than forming them.
    probes = np.random.default_rng(0).standard_normal((A.shape[1], 8))
    rows, sums = A @ probes, shares.T @ (X @ probes)
    principal = norm(sums - rows, axis=1) < 0.1 * norm(rows, axis=1)
    if principal.any():
        # In a row that is weaker than some direction missing from A, the samples' copies are
        # large and cancel one another, so none can be taken out alone.
        known = orth(Y[:, principal] / np.sqrt(energies[principal]))
        principal &= energies >= lengths * _strongest_other(X, known, probes)
    return shares * principal


def _strongest_other(X: Array, known: Array, probes: Array) -> float:
    """A lower estimate of the top eigenvalue of X.T @ X outside the left vectors `known`."""
    for step in range(3):  # of the power method
        images = X @ qr(probes, mode="economic")[0]
        images -= known @ (known.T @ images)
        if step < 2:
            probes = (images.T @ X).T
    return float(norm(images, 2) ** 2)


def leave_one_out(
    Z: Array, R: Array, shares: Array, copies: list[tuple[Array, Array]]
) -> tuple[float, Array | float]:
    """The tau at which a ridge regression of R on Z best predicts each sample from the rest.

    Column k of R holds ``shares[i, k]`` times column i of a matrix K that is due to sample i,
    and would have left with it. What the rest cannot predict of this, on sample i itself, is the
    echo. It does not count as error, and is returned with tau. K is p x p, so it comes in
    factors: it is the sum of ``left @ right.T`` over `copies`.
    """
    p, features = Z.shape
    if p == 1:
        return 10.0**_DECADES, 0.0
    # A centred sample is minus the sum of the others, so leaving it out would hide nothing.
    # A free intercept closes that leak. It centres the rest afresh, and has leverage 1 / p.
    Z, R = Z - Z.mean(axis=0), R - R.mean(axis=0)
    d, U = eigh(Z @ Z.T if features >= p else Z.T @ Z, driver="evd")
    kept = d > 1e-13 * d[-1]
    d, U = d[kept], U[:, kept] if features >= p else Z @ (U[:, kept] / np.sqrt(d[kept]))
    along, squares = U.T @ R, U**2
    # The diagonal of K, centred as R is, and the part of it along each column of U.
    own = sum(np.einsum("ij,ij->i", a, b) - b @ a.mean(axis=0) for a, b in copies)
    own_along = U * sum(multi_dot([U.T, a, b.T]).T for a, b in copies) if copies else None

    def left_out(exponent: float) -> tuple[Array, Array | float]:
        shrink = d / (d + p * 10**exponent)  # of the left singular vectors U
        room = 1 - 1 / p - squares @ shrink  # dividing by this is like leaving the sample out
        misfit = U @ (shrink[:, None] * along)
        misfit -= R
        misfit /= room[:, None]
        if own_along is None:
            return misfit, 0.0
        echo = shares * ((own - own_along @ shrink) / room)[:, None]
        return misfit + echo, echo

    error = cache(lambda exponent: float(norm(left_out(exponent)[0])))
    # Find the best power of ten, then close in: a factor of two in tau can cost 5% in error.
    best: float = min(range(-_DECADES, _DECADES + 1), key=error)
    for step in 1 / 2, 1 / 4, 1 / 8:
        best = min((e for e in (best, best - step, best + step) if abs(e) <= _DECADES), key=error)
    return 10.0**best, left_out(best)[1] if copies else 0.0
