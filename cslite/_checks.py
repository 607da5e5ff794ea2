"""Checks of what callers pass in. Each raises a ValueError that names the argument."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Seed = int | np.random.SeedSequence | np.random.Generator | None

_FLOAT = np.dtype(np.float64)


def array(
    value: ArrayLike,
    name: str,
    ndim: int | tuple[int, ...] | None = None,
    *,
    allow_complex: bool = False,
    keep_single: bool = False,
    check_finite: bool = True,
) -> Array:
    """`value` as a non-empty float64 (or complex128) array, copied only if its type differs.

    `keep_single` leaves single precision as it is. A caller that reads every entry anyway
    can turn `check_finite` off, and call `finite` if its own result is not finite.
    """
    if type(value) is np.ndarray and value.dtype is _FLOAT and value.size:
        # The usual case comes first, as a small solve takes only microseconds.
        if value.ndim == ndim or (type(ndim) is tuple and value.ndim in ndim):
            if check_finite:
                finite(value, name)
            return value
    elif isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries: drop or fill them first")
    try:
        result = np.asarray(value)
        if result.dtype.kind == "O":  # such as a DataFrame with columns of mixed types
            result = result.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    kind = result.dtype.kind
    if kind not in "biufc":
        raise ValueError(f"{name} must hold numbers, not values of type {result.dtype}")
    if kind == "c" and not allow_complex:
        raise ValueError(f"{name} must be real, but it is complex")
    allowed = (ndim,) if isinstance(ndim, int) else ndim
    if allowed is not None and result.ndim not in allowed:
        wanted = " or ".join(f"{d}-D" for d in allowed)
        raise ValueError(f"{name} must be {wanted}, but its shape is {result.shape}")
    if result.size == 0:
        raise ValueError(f"{name} is empty: its shape is {result.shape}")
    if not (keep_single and result.dtype in (np.float32, np.complex64)):
        result = result.astype(np.complex128 if kind == "c" else np.float64, copy=False)
    if check_finite:
        finite(result, name)
    return result


def finite(values: Array, name: str) -> None:
    """Refuse NaN and infinity."""
    passed = np.isfinite(values)
    if np.count_nonzero(passed) < passed.size:
        raise ValueError(f"{name} contains NaN or infinity")


def number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """`value` as a finite float from `low` to `high`; `strict` excludes both ends."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (float, int, Real)) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite real number, not {value!r}")
    result = float(value)
    if not (low < result < high if strict else low <= result <= high):
        raise ValueError(f"{name} must be {_range(low, high, strict)}, not {value}")
    return result


def integer(value: Any, name: str, low: float = 1, high: float = math.inf) -> int:
    """`value` as an int from `low` to `high`. A whole float, such as 1e6, will do."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not whole or isinstance(value, bool):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be {_range(low, high, False)}, not {value}")
    return int(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """`value`, if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def _range(low: float, high: float, strict: bool) -> str:
    above, below = ("greater than", "less than") if strict else ("at least", "at most")
    limits = [(above, low), (below, high)]
    return " and ".join(f"{word} {limit}" for word, limit in limits if math.isfinite(limit))
