import numpy as np
import pytest
from scipy.linalg import circulant
from sklearn.datasets import load_digits

from cslite.circulant import approximate, fit_post_processing, fitting
from cslite.circulant._validation import sample_shares

METHODS = ["fourier", "learned"]


def walks(p, n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(3, n)), rng.normal(size=(p, n)).cumsum(axis=1)


def error(op, A, X):
    return np.sum((op @ X.T - A @ X.T) ** 2) / np.sum((A @ X.T) ** 2)


def stationary(X):
    """X.T @ X / p, averaged over all circular shifts of the samples."""
    shifted = np.vstack([np.roll(X, f, axis=1) for f in range(X.shape[1])])
    return shifted.T @ shifted / len(shifted)


def best_matrix(A, F, covariance):
    return A @ covariance @ F.T @ np.linalg.solve(F @ covariance @ F.T, F)


def components(X, m):
    return np.linalg.svd(X, full_matrices=False).Vh[:m]


def features_of(op):
    C = circulant(op.c).T
    return C[op.rows] if hasattr(op, "rows") else np.linalg.svd(C).Vh[: op.features]


@pytest.fixture(scope="module")
def digits():
    X = np.random.default_rng(0).permutation(load_digits().data / 16)
    X -= X[:1000].mean(axis=0)
    return components(X[:1000], 5), X[:1000], X[1000:]


@pytest.mark.parametrize("n", [20, 21])
@pytest.mark.parametrize("p", [4, 40])
@pytest.mark.parametrize("principal", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_post_processing_solves_the_normal_equations(method, principal, p, n):
    A, X = walks(p, n)
    if principal:
        A = components(X, 3)
    op = approximate(A, X, 7, method=method, tau=0.3, steps=3)
    expected = best_matrix(A, features_of(op), X.T @ X / p + 0.3 * stationary(X))
    np.testing.assert_allclose(op @ np.eye(n), expected, atol=1e-6)


@pytest.mark.parametrize("principal", [False, True])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("p", [6, 30])
@pytest.mark.parametrize("pixels", [False, True])
def test_the_default_fit_is_that_of_a_literal_leave_one_out(pixels, p, centred, principal):
    A, X = walks(p, 24)
    X -= centred * X.mean(axis=0)
    if principal:
        A = components(X, 3)
    shares = principal * np.linalg.lstsq(X.T, A.T)[0]
    op = (
        fit_post_processing(A, X, np.eye(24)[0], range(0, 24, 3))
        if pixels
        else approximate(A, X, 8)
    )
    F, S0 = features_of(op), stationary(X)
    P0 = A @ S0 @ F.T @ np.linalg.inv(F @ S0 @ F.T)
    Z, outside = X @ F.T, X - X @ np.linalg.pinv(A) @ A

    def ridge(Z, Y, P0, tau):
        prior = p * tau * F @ S0 @ F.T
        return np.linalg.solve(Z.T @ Z + prior, Z.T @ Y + prior @ P0.T).T

    def miss(B, i, tau):
        centre = np.delete(X, i, axis=0).mean(axis=0)
        others = np.delete(X, i, axis=0) - centre
        return (B - best_matrix(B, F, others.T @ others / p + tau * S0)) @ (X[i] - centre)

    def left_out(tau):
        without = [A - np.outer(shares[i], outside[i]) for i in range(p)]
        return sum(np.sum(miss(without[i], i, tau) ** 2) for i in range(p))

    assert op.tau == pytest.approx(min(np.logspace(-4, 4, 65), key=left_out))
    echo = np.array([miss(np.outer(shares[i], outside[i]), i, op.tau) for i in range(p)])
    expected = ridge(Z, X @ A.T - echo / 2, P0, op.tau) @ F
    np.testing.assert_allclose(op @ np.eye(24), expected, atol=1e-6)


@pytest.mark.parametrize("m", [3, 8])
@pytest.mark.parametrize("noise", [0, 0.05, 0.3])
@pytest.mark.parametrize("clustered", [False, True])
def test_no_echo_is_invented_where_samples_predict_one_another(clustered, noise, m):
    rng = np.random.default_rng(0)
    weights = np.eye(10)[rng.integers(10, size=600)] if clustered else rng.normal(size=(600, 10))
    X = weights @ rng.normal(size=(10, 96)) + noise * rng.normal(size=(600, 96))
    X -= X[:100].mean(axis=0)
    A = components(X[:100], m)
    plain = [error(approximate(A, X[:100], 24, tau=t), A, X[100:]) for t in np.logspace(-4, 4, 9)]
    assert error(approximate(A, X[:100], 24), A, X[100:]) < 1.1 * min(plain)


@pytest.mark.parametrize(
    ("rows", "leading"),
    [([27, 28, 29], 0), ([10, 11], 0), ([0, 1, 28, 29], 2), ([0, 5, 10], 1), (range(30), 30)],
)
def test_a_component_has_an_echo_only_if_no_stronger_one_is_missing(rows, leading):
    X = walks(30, 64)[1]
    A = components(X, 30)[rows]
    recognised = sample_shares(A, X, X @ A.T).any(axis=0)
    assert recognised.tolist() == [k < leading for k in range(len(A))]


@pytest.mark.parametrize("method", METHODS)
def test_minor_components_are_fitted_better_than_by_zero(method, digits):
    _, X, held_out = digits
    A = components(X[:100], 50)[45:]
    assert error(approximate(A, X[:100], 32, method=method, steps=5), A, held_out) < 1


def test_repeating_or_scaling_components_repeats_or_scales_the_fit():
    X = walks(30, 24)[1]
    A = components(X, 3)
    once, twice = (approximate(B, X, 8) @ np.eye(24) for B in (A, np.vstack([A, -100 * A])))
    np.testing.assert_allclose(twice, np.vstack([once, -100 * once]), atol=1e-8)


def test_centring_does_not_fool_the_choice_of_tau():
    A, X = walks(540, 128)
    X -= X[:40].mean(axis=0)
    errors = [error(approximate(A, X[:40], 43, tau=t), A, X[40:]) for t in (None, 1e-4, 1, 100)]
    assert errors[0] < 1.2 * min(errors) < errors[1]


def test_components_of_the_training_set_do_not_fool_the_choice_of_tau():
    regrets = []
    for seed in range(8):
        X = walks(600, 256, seed)[1]
        X -= X[:50].mean(axis=0)
        A = components(X[:50], 15)
        # Rotating the outputs keeps every error, and hides that the rows are components.
        mixed = np.linalg.qr(walks(15, 15, seed)[1]).Q @ A
        best = min(error(approximate(A, X[:50], 41, tau=t), A, X[50:]) for t in np.logspace(-2, 4))
        regrets.append([error(approximate(B, X[:50], 41), B, X[50:]) / best for B in (A, mixed)])
    allowed_for, overlooked = np.mean(regrets, axis=0)
    assert allowed_for < 1.1 and overlooked > 1.25


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("p", [10, 100])
def test_shares_rebuild_principal_components_and_no_other_row(p, dtype):
    others, X = walks(p, 40)
    scaled = components(X, 3) * [[1], [-50], [1e-3]]
    A = np.vstack([scaled, others, np.zeros(40)]).astype(dtype).astype(float)
    shares = sample_shares(A, X, X @ A.T)
    np.testing.assert_allclose(shares[:, :3].T @ X, scaled, rtol=1e-3)
    assert not shares[:, 3:].any()


@pytest.mark.parametrize("copies", [1, 2, 20])
def test_one_distinct_sample_is_enough(copies):
    A, X = walks(1, 8)
    X = X.repeat(copies, axis=0)
    np.testing.assert_allclose(approximate(A, X, 8) @ np.eye(8), A, atol=1e-9)


@pytest.mark.parametrize("n", [1, 2, 9, 10])
@pytest.mark.parametrize("method", METHODS)
def test_every_number_of_features_works_and_all_of_them_give_A(method, n):
    A, X = walks(5, n)
    for features in range(1, n + 1):
        op = approximate(A, X, features, method=method, steps=2)
        assert features - (method == "fourier") <= op.features <= features
    np.testing.assert_allclose(op @ np.eye(n), A, atol=1e-5)


def test_band_limited_data_need_only_their_own_frequencies():
    rng = np.random.default_rng(1)
    spectra = np.zeros((60, 33), complex)
    spectra[:, [3, 20, 31]] = rng.normal(size=(60, 6)).view(complex)
    A, X = rng.normal(size=(4, 64)), np.fft.irfft(spectra)
    op = approximate(A, X[:2], 6)
    assert op.bins.tolist() == [3, 20, 31] and error(op, A, X) < 1e-20
    assert error(approximate(A, X[:2], 16, method="learned"), A, X) < 1e-8


@pytest.mark.parametrize("method", METHODS)
def test_no_spike_when_features_equal_samples(method, digits):
    A, X, held_out = digits
    fits = [approximate(A, X[:31], k, method=method, shape=(8, 8)) for k in (21, 31, 41)]
    errors = [error(op, A, held_out) for op in fits]
    assert errors[0] > errors[1] > errors[2]
    plain = approximate(A, X[:31], 31, method=method, shape=(8, 8), tau=1e-9, steps=0)
    assert error(plain, A, held_out) > 3 * errors[1]


def test_the_learned_filter_is_a_local_minimum():
    A, X = walks(30, 15)
    covariance = X.T @ X / 30 + 0.5 * stationary(X)
    op = approximate(A, X, 4, method="learned", tau=0.5, steps=500)

    def objective(c):
        E = A - best_matrix(A, circulant(c).T[op.rows], covariance)
        return np.trace(E @ covariance @ E.T)

    nudges = 1e-3 * np.linalg.norm(op.c) * np.vstack([np.eye(15), -np.eye(15)])
    assert min(objective(op.c + nudge) for nudge in nudges) > objective(op.c) * (1 - 1e-6)


def test_learning_beats_its_start_on_held_out_digits(digits):
    A, X, held_out = digits
    blur, learned = (approximate(A, X, 9, method="learned", shape=(8, 8), steps=s) for s in (0, 50))
    assert blur.rows.tolist() == [8 * i + j for i in (1, 4, 6) for j in (1, 4, 6)]
    assert error(learned, A, held_out) < 0.7 * error(blur, A, held_out)


@pytest.mark.parametrize("shape", [(7,), (1, 9), (9, 1), (2, 11), (5, 4, 3)])
def test_a_grid_has_exactly_the_points_asked_for(shape):
    n = np.prod(shape)
    for count in range(1, n + 1):
        rows = fitting._grid(shape, count)
        assert len(rows) == len(set(rows) & set(range(n))) == count


@pytest.mark.parametrize("method", METHODS)
def test_scale_layout_and_type_do_not_change_the_fit(method):
    A, X = (np.round(5 * B) for B in walks(30, 16))
    A.flags.writeable = X.flags.writeable = False

    def fitted(A, X):
        return approximate(A, X, 7, method=method, steps=5) @ np.eye(16)

    for other in (
        fitted(1e8 * A, 1e-8 * X) / 1e8,
        fitted(1e-8 * A, 1e8 * X) * 1e8,
        fitted(A.astype(np.int8), X.tolist()),
        fitted(np.asfortranarray(A), np.asfortranarray(X)),
        fitted(np.float32(A), np.float32(X)),
    ):
        np.testing.assert_allclose(other, fitted(A, X), atol=1e-4)
    assert approximate(np.float32(A), np.float32(X), 7, method=method).dtype == np.float32


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones((8, 5))}, "one sample a row"),
        ({"X": np.zeros((5, 8))}, "nothing to fit"),
        ({"X": np.full((5, 8), np.nan)}, "X contains NaN"),
        ({"features": 9}, "features must"),
        ({"shape": (3, 3)}, "shape"),
        ({"method": "dct"}, "method must"),
        ({"tau": 0}, "tau must"),
        (
            {
                "A": np.ones((1, 9000)),
                "X": np.ones((1, 9000)),
                "features": 9000,
                "method": "learned",
            },
            "limited to 8192",
        ),
    ],
)
def test_bad_input_is_refused(change, message):
    A, X = walks(5, 8)
    with pytest.raises(ValueError, match=message):
        approximate(**{"A": A, "X": X, "features": 3} | change)
