"""Greedy and proximal methods, operators, and l1 problems that are not dense and real."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from unittest.mock import Mock

import celer
import numpy as np
import pylops
import pyproximal
from numpy.linalg import norm
from pyproximal.optimization.primal import ADMM
from pyproximal.optimization.primaldual import PrimalDual
from scipy import sparse
from sklearn.linear_model import Lasso, orthogonal_mp
from spgl1 import spg_bp

import cslite as cs
from benchmarks.harness import Comparison, best_time
from benchmarks.l1_peers import for_spgl1
from cslite._checks import Array

OPTIMAL = "objective within 1e-6 of the certified optimum, at each peer's loosest such setting"
FEASIBLE = OPTIMAL + ", and misfit within 1e-6"
TOLERANCES = 10.0 ** -np.arange(2, 11)


def first_good(
    name: str, solve: Callable[[Any], Array], settings: Iterable[Any], good: Callable[[Array], bool]
) -> dict[str, float]:
    """The time of a peer at the first of `settings` that is accurate enough, if there is one."""
    for setting in settings:
        if good(solve(setting)):
            return {name: best_time(partial(solve, setting))}
    return {}


def fewest_steps(solve: Callable[..., Any], good: Callable[[Array], bool], limit: int) -> int:
    """How many steps a peer needs, as told by an oracle; `limit` if it needs that many or more."""
    steps = 0

    def watch(x: Array) -> None:
        nonlocal steps
        steps += 1
        if good(x):
            raise InterruptedError

    with suppress(InterruptedError):
        solve(limit, callback=watch)
    return steps


def solves_basis_pursuit(A: Any, y: Array) -> Callable[[Array], bool]:
    result = cs.basis_pursuit(A, y)
    assert result.success
    size = norm(result.x, 1)
    return lambda x: bool(abs(norm(x, 1) / size - 1) <= 1e-6 and norm(A @ x - y) <= 1e-6 * norm(y))


def solves_lasso(A: Any, y: Array, lam: float) -> Callable[[Array], bool]:
    def objective(x: Array) -> float:
        return float(norm(A @ x - y) ** 2 / 2 + lam * norm(x, 1))

    result = cs.lasso(A, y, lam)
    assert result.success
    least = objective(result.x)
    return lambda x: objective(x) <= (1 + 1e-6) * least


def spgl1(A: Any, y: Array, good: Callable[[Array], bool]) -> dict[str, float]:
    operator = for_spgl1(A)

    def solve(tol: float) -> Array:
        options = {"opt_tol": tol, "bp_tol": tol / 10, "iscomplex": np.iscomplexobj(y)}
        return spg_bp(operator, y, iter_lim=1000, **options)[0]

    return first_good("SPGL1", solve, TOLERANCES[2:6], good)


def omp(m: int, n: int, s: int, order: Any = "C", **options: Any) -> Comparison:
    A = cs.ensembles.gaussian(m, n, rng=0)
    A = np.asarray(A / norm(A, axis=0), order=order)
    y = A @ cs.ensembles.sparse_signal(n, s, rng=1)
    peer = partial(orthogonal_mp, np.asfortranarray(A), y, n_nonzero_coefs=s)
    assert np.allclose(cs.omp(A, y, s).x, peer(), atol=1e-9)
    case = f"OMP {m} × {n}, s = {s}" + (", Fortran order" if order == "F" else "")
    peers = {"scikit-learn orthogonal_mp": best_time(peer)}
    seconds = best_time(lambda: cs.omp(A, y, s))
    if options.get("headline"):
        options["note"] = (
            "Each step must search all of A, which cslite does in a 16-bit copy. A whole step "
            f"takes {seconds / s / best_time(lambda: y @ A, 0.1):.2f} times as long as one pass "
            "over A itself, and 0.25 would be the limit set by memory."
        )
    return Comparison(case, seconds, peers, "the same x", **options)


def tall_omp() -> Comparison:
    A, y = cs.ensembles.gaussian(5000, 300, rng=0), np.random.default_rng(1).standard_normal(5000)
    A = np.asfortranarray(A / norm(A, axis=0))
    peer = partial(orthogonal_mp, A, y, n_nonzero_coefs=100, precompute=True)
    assert np.allclose(cs.omp(A, y, 100).x, peer(), atol=1e-9)
    return Comparison(
        "OMP 5000 × 300, s = 100",
        best_time(lambda: cs.omp(A, y, 100)),
        {"scikit-learn orthogonal_mp": best_time(peer)},
        "the same x",
        note="The peer works on the Gram matrix, which is quicker for a tall A but squares its "
        "condition number. cslite keeps to a QR factorisation.",
    )


def matrix_free() -> Comparison:
    rng, n, m, s = np.random.default_rng(0), 65536, 16384, 1600
    A = cs.operators.partial_dct(n, np.sort(rng.choice(n, m, replace=False)))
    y = A @ cs.ensembles.sparse_signal(n, s, rng=rng)
    good, Op = solves_basis_pursuit(A, y), pylops.aslinearoperator(A)

    def admm(tau: float, steps: int, **watch: Any) -> Array:
        fits = pyproximal.AffineSet(Op, y, niter=1)  # one step is exact: the rows are orthonormal
        return ADMM(fits, pyproximal.L1(), np.zeros(n), tau, niter=steps, **watch)[0]

    def primal_dual(tau: float, steps: int, **watch: Any) -> Array:
        terms = pyproximal.L1(), pyproximal.Box(y, y), Op, np.zeros(n)
        return PrimalDual(*terms, tau, 1 / tau, niter=steps, **watch)

    peers = spgl1(A, y, good)
    for name, solve in [("PyProximal ADMM", admm), ("PyProximal PrimalDual", primal_dual)]:
        steps, tau = min(
            (fewest_steps(partial(solve, t), good, 400), t) for t in (0.02, 0.04, 0.06)
        )
        peers |= first_good(name, partial(solve, tau), [steps], good)
    seconds = best_time(lambda: cs.basis_pursuit(A, y))
    case = f"basis pursuit, partial DCT {m} × {n}, s = {s}, matrix-free"
    counted = Mock(wraps=A, spec=["matvec", "rmatvec"], shape=A.shape, dtype=A.dtype)
    cs.basis_pursuit(counted, y)
    products = counted.matvec.call_count + counted.rmatvec.call_count
    share = products / 2 * best_time(lambda: A.matvec(A.rmatvec(y)), 0.1) / seconds
    note = (
        "PyProximal is given its best step size, told when to stop, and proves nothing. "
        f"The {products} transforms for cslite's answer and proof take {share:.0%} of its time."
    )
    return Comparison(case, seconds, peers, FEASIBLE, 2.5, headline=True, note=note)


def complex_data(s: int) -> Comparison:
    rng = np.random.default_rng(0)
    A = rng.standard_normal((64, 512)).view(complex) / np.sqrt(128)
    y = A @ (cs.ensembles.sparse_signal(256, s, rng=rng) * np.exp(2j * np.pi * rng.random(256)))
    good = solves_basis_pursuit(A, y)

    def douglas_rachford(steps: int, callback: Any = None) -> Array:
        P, z = np.linalg.solve(A @ A.conj().T, A).conj().T, np.zeros(256)
        for _ in range(steps):
            x = z - P @ (A @ z - y)
            v = 2 * x - z
            z = z - x + np.sign(v) * np.maximum(abs(v) - 0.1, 0)
            if callback:
                callback(x)
        return x

    steps = fewest_steps(douglas_rachford, good, 20_000)
    peers = spgl1(A, y, good) | first_good(
        "NumPy Douglas-Rachford", douglas_rachford, [steps], good
    )
    seconds = best_time(lambda: cs.basis_pursuit(A, y))
    case = f"complex basis pursuit 64 × 256, s = {s}"
    note = "Douglas-Rachford is told when to stop, and proves nothing."
    if s > 20:
        note += " Near the limit of recovery cslite takes similar steps, and then finds a proof."
    return Comparison(case, seconds, peers, FEASIBLE, note=note)


def sparse_lasso() -> Comparison:
    rng, m, n = np.random.default_rng(0), 2000, 20_000
    A = sparse.random(m, n, 0.005, "csc", rng=rng, data_rvs=rng.standard_normal)
    y = A @ cs.ensembles.sparse_signal(n, 100, rng=rng) + 0.01 * rng.standard_normal(m)
    lam = abs(A.T @ y).max() / 50
    good = solves_lasso(A, y, lam)
    peers: dict[str, float] = {}

    def fit(model: Any, tol: float) -> Array:
        return model(alpha=lam / m, fit_intercept=False, tol=tol).fit(A, y).coef_

    for name, model in [("scikit-learn Lasso", Lasso), ("celer", celer.Lasso)]:
        peers |= first_good(name, partial(fit, model), TOLERANCES, good)
    seconds = best_time(lambda: cs.lasso(A, y, lam))
    return Comparison(f"lasso {m} × {n}, sparse matrix", seconds, peers, OPTIMAL)


def proximal(name: str, m: int, n: int, s: int, lam: float) -> Comparison:
    A = cs.ensembles.gaussian(m, n, rng=0)
    y = A @ cs.ensembles.sparse_signal(n, s, rng=1)
    good, ours = solves_lasso(A, y, lam), partial(getattr(cs, name), A, y, lam)
    theirs = partial(getattr(pylops.optimization.sparsity, name), pylops.MatrixMult(A), y)
    options = {"eps": 2 * lam, "alpha": norm(A, 2) ** -2, "tol": 0}
    assert good(ours().x)

    def peer(steps: int, **watch: Any) -> Array:
        return theirs(niter=steps, **options, **watch)[0]

    peers = first_good(f"PyLops {name}", peer, [fewest_steps(peer, good, 5000)], good)
    note = "PyLops is given its step size, and told when to stop."
    return Comparison(f"{name.upper()} {m} × {n}", best_time(ours), peers, OPTIMAL, note=note)


def plain_thresholding(name: str, A: Array, y: Array, s: int) -> Array:
    """CoSaMP, HTP or normalised IHT, as written in NumPy for columns of unit length."""

    def largest(v: Array, count: int = s) -> Array:
        return np.argpartition(abs(v), -count)[-count:]

    x, r, S = np.zeros(A.shape[1]), y, largest(A.T @ y)
    for _ in range(1000):
        g, v = A.T @ r, 0 * x
        if name == "IHT":
            v = x + g * (norm(g[S]) / norm(A[:, S] @ g[S])) ** 2
        else:
            T = largest(x + g) if name == "HTP" else np.union1d(largest(g, 2 * s), x.nonzero())
            v[T] = np.linalg.lstsq(A[:, T], y)[0]
        x, S = 0 * x, largest(v)
        x[S] = v[S]
        if norm(r := y - A[:, S] @ x[S]) <= 1e-10 * norm(y):
            break
    return x


def thresholding(name: str, m: int, n: int, s: int) -> Comparison:
    A, x = cs.ensembles.gaussian(m, n, rng=0), cs.ensembles.sparse_signal(n, s, rng=1)
    y = (A := A / norm(A, axis=0)) @ x
    ours = partial(getattr(cs, name.lower()), A, y, s)
    peer = partial(plain_thresholding, name, A, y, s)
    assert np.allclose([ours().x, peer()], x, atol=1e-8)
    note = "On a small problem the time goes on calls to NumPy, and cslite also checks its input."
    if m > 100:
        note = "Both spend their time in products with A." if name == "IHT" else ""
    return Comparison(
        f"{name} {m} × {n}, s = {s}",
        best_time(ours, 0.2),
        {"plain NumPy": best_time(peer, 0.2)},
        "the signal recovered to 1e-8",
        note=note,
    )


def operators() -> Iterator[Comparison]:
    shape, n, rng = (256, 256), 65536, np.random.default_rng(0)
    rows, x = np.sort(rng.choice(n, n // 4, replace=False)), rng.standard_normal(n)
    keep, signal = partial(pylops.Restriction, n, rows), pylops.signalprocessing

    def butterflies(x: Array) -> Array:
        for _ in range(16):
            x = np.concatenate([x[::2] + x[1::2], x[::2] - x[1::2]])
        return x / 256

    def there_and_back(A: Any) -> Array:
        return A.rmatvec(A.matvec(x))

    fourier = signal.FFT2D(shape, norm="ortho", engine="scipy", dtype=complex)
    ours = cs.operators
    for name, A, B, library in [
        ("Fourier", ours.partial_fourier(shape, rows), keep(dtype=complex) @ fourier, "SciPy"),
        ("cosine", ours.partial_dct(shape, rows), keep() @ signal.DCT(shape), "SciPy"),
        (
            "Hadamard",
            ours.partial_hadamard(shape, rows),
            keep() @ pylops.FunctionOperator(butterflies, butterflies, n),
            "",
        ),
        (
            "wavelet",
            ours.wavelet_basis(shape, level=4).H,
            signal.DWT2D(shape, wavelet="db4", level=4),
            "PyWavelets",
        ),
    ]:
        assert np.allclose(A.matvec(x), B.matvec(x))
        yield Comparison(
            f"{name} operator and its adjoint, 256 × 256 image",
            best_time(partial(there_and_back, A), 0.1),
            {"PyLops" if library else "plain NumPy": best_time(partial(there_and_back, B), 0.1)},
            "the same product",
            note=library and f"Both spend their time in the transform of {library}.",
        )


def run() -> Iterator[Comparison]:
    logging.getLogger("spgl1").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # peers complain at the settings we reject
        yield omp(256, 1024, 32, target=3, headline=True)
        yield omp(32, 64, 4)
        yield omp(1000, 10_000, 100, "F")
        yield tall_omp()
        yield matrix_free()
        yield complex_data(8)
        yield complex_data(30)
        yield sparse_lasso()
        yield proximal("ista", 100, 300, 8, 0.03)
        yield proximal("fista", 500, 2000, 50, 0.01)
        for name in ("CoSaMP", "HTP", "IHT"):
            yield thresholding(name, 64, 256, 8)
            yield thresholding(name, 640, 2560, 80)
        yield from operators()
