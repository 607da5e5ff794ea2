"""Terms, their columns, their two codings, and the patterns that the chapters compare."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cslite._checks import Array, array, choice, integer

type Term = tuple[int, ...]
type Terms = Iterable[Iterable[int]]

MAX_ENTRIES = 2**29  # of an explicit matrix: 4.3 GB
MAX_TERMS = 2**22  # of an explicit list


def as_terms(terms: Terms) -> list[Term]:
    """`terms` as sorted tuples of distinct variables."""
    try:
        result = [tuple(sorted(integer(i, "an index in terms", 0) for i in t)) for t in terms]
    except TypeError:
        raise ValueError("terms must be a list of tuples, such as [(0,), (1, 2)]") from None
    for term in result:
        if len(set(term)) < len(term):
            raise ValueError(f"terms must not repeat a variable, as {term} does")
    return result


def as_polynomial(terms: Terms, coefs: ArrayLike) -> list[tuple[Term, float]]:
    """Each term with its coefficient."""
    checked = as_terms(terms)
    values = array(coefs, "coefs", 1).tolist() if np.size(coefs) else []
    if len(values) != len(checked):
        raise ValueError(f"there are {len(checked)} terms but {len(values)} coefs")
    return list(zip(checked, values, strict=True))


def chaos_matrix(inputs: ArrayLike, order: int) -> Array:
    """The products of every `order` columns of `inputs`, unscaled.

    For inputs of shape (K, n) the result has shape (K, C(n, order)), with its columns in the
    order of `itertools.combinations`. More than 2**29 entries (4.3 GB) are refused.

    >>> chaos_matrix([[1, -1, -1]], 2)
    array([[-1., -1.,  1.]])
    """
    a = array(inputs, "inputs", 2)
    K, n = a.shape
    order = integer(order, "order", 1, n)
    if K * math.comb(n, order) > MAX_ENTRIES:
        raise ValueError(
            f"a matrix of {K} rows and C({n}, {order}) columns is past the memory limit of "
            f"{8e-9 * MAX_ENTRIES:.1f} GB: recover_interactions works without forming it"
        )
    layout: Literal["C", "F"] = "F" if n < K else "C"  # so that the inner loops are long
    A, a = a[:, order - 1 :].copy(layout), np.asarray(a, order=layout)
    for d in range(2, order + 1):
        # The terms that start with i are a_i times the last of the terms one order below.
        lower, A, done = A, np.empty((K, math.comb(n - order + d, d)), order=layout), 0
        for i in range(order - d, n - d + 1):
            count = math.comb(n - i - 1, d - 1)
            np.multiply(a[:, i, None], lower[:, -count:], out=A[:, done : done + count])
            done += count
    return A


def column_of_term(term: Iterable[int], n: int) -> int:
    """The column of `chaos_matrix` that holds `term`, when there are `n` variables."""
    (term,) = as_terms([term])
    n, order = integer(n, "n", max(term, default=0) + 1), len(term)
    later = sum(math.comb(n - 1 - i, order - d) for d, i in enumerate(term))
    return math.comb(n, order) - 1 - later


def term_of_column(column: int, n: int, order: int) -> Term:
    """The term in a column of `chaos_matrix`: the inverse of `column_of_term`."""
    n = integer(n, "n")
    order = integer(order, "order", 1, n)
    last = math.comb(n, order) - 1
    later, term = last - integer(column, "column", 0, last), []
    for d in range(order, 0, -1):
        term.append(bisect_left(range(n), True, key=lambda i: math.comb(n - 1 - i, d) <= later))
        later -= math.comb(n - 1 - term[-1], d)
    return tuple(term)


def recode(terms: Terms, coefs: ArrayLike, *, to: str) -> tuple[list[Term], Array]:
    """The same polynomial in the other coding, where a = 1 - 2 b links signs a to bits b.

    `to` is "signs" or "bits". The empty term ``()`` is the constant. A term of order D expands
    into 2**D terms, and more than 2**22 in all are refused. Terms that cancel are left out.

    >>> recode([(0, 1)], [4.0], to="signs")
    ([(), (0,), (1,), (0, 1)], array([ 1., -1., -1.,  1.]))
    """
    shift, slope = (0.5, -0.5) if choice(to, "to", ("signs", "bits")) == "signs" else (1.0, -2.0)
    polynomial = as_polynomial(terms, coefs)
    _limit(sum(2 ** len(term) for term, _ in polynomial))
    parts = defaultdict(list)
    for term, coef in polynomial:
        for d in range(len(term) + 1):
            for subset in combinations(term, d):
                parts[subset].append(coef * slope**d * shift ** (len(term) - d))
    kept = by_order(t for t, p in parts.items() if abs(math.fsum(p)) > 1e-15 * sum(map(abs, p)))
    return kept, np.array([math.fsum(parts[term]) for term in kept])


def by_order(terms: Iterable[Term]) -> list[Term]:
    """The distinct terms: main effects first, then pairs, and so on."""
    return sorted(set(terms), key=lambda term: (len(term), term))


def disjoint(size: int, order: int = 2) -> list[Term]:
    """`size` terms with no variable in common, as in ``[(0, 1), (2, 3), (4, 5)]``."""
    size, order = _limit(integer(size, "size")), integer(order, "order")
    return [tuple(range(order * j, order * (j + 1))) for j in range(size)]


def star(size: int, order: int = 2) -> list[Term]:
    """`size` terms that share all their variables but the last, as in ``[(0, 1), (0, 2)]``."""
    size, order = _limit(integer(size, "size")), integer(order, "order")
    return [(*range(order - 1), order - 1 + j) for j in range(size)]


def clique(variables: int, order: int = 2) -> list[Term]:
    """All C(variables, order) terms on the first few variables."""
    variables = integer(variables, "variables")
    order = integer(order, "order", 1, variables)
    _limit(math.comb(variables, order))
    return list(combinations(range(variables), order))


def product_pattern(*sizes: int) -> list[Term]:
    """The terms of a product of sums of `sizes` variables each: (a0 + a1)(a2 + a3) for 2, 2."""
    counts = [integer(size, "each of sizes") for size in sizes]
    _limit(math.prod(counts))
    return list(product(*(range(sum(counts[:d]), sum(counts[: d + 1])) for d in range(len(sizes)))))


def _limit(count: int) -> int:
    if count > MAX_TERMS:
        raise ValueError(f"the result would pass the limit of {MAX_TERMS:,} terms")
    return count
