"""Distances between vectors, held as arrays or as maps."""

from compat import types as t
from compat.errors import ErrorCode
from compat.functions.collections.parts import values_of
from compat.functions.numeric.arithmetic import divide_doubles
from compat.functions.numeric.checks import Check, checked
from compat.functions.table import rule
from compat.spark.sql import Sql, Value, let, sql
from compat.types import Type

_VECTORS = "array(double), array(double) -> double"
_SAME_LENGTH = Check("size({0}) <> size({1})", "The arguments must have the same length")
# For a NULL element, Trino reads whatever lies in its memory.
_NO_NULLS = Check(
    "exists(concat({0}, {1}), x -> x IS NULL)", "A vector with a NULL element is not supported", ErrorCode.NOT_SUPPORTED
)
_ZERO = Check("{1} = 0D OR {2} = 0D", "Vector magnitude cannot be zero")
_SIMILARITY = "The cosine of the angle between the vectors"


def _total(terms: Sql) -> Value:
    return Value(sql("aggregate({0}, 0D, (total, term) -> total + term)", terms), t.DOUBLE)


def _pairwise(term: str, left: Sql, right: Sql) -> Value:
    return _total(sql(f"zip_with({{0}}, {{1}}, (x, y) -> {term})", left, right))


@rule("dot_product", _VECTORS, "The sum of the products of the vectors' elements")
def _dot_product(result: Type, *vectors: Value) -> Sql:
    return checked(result, lambda *bound: _pairwise("x * y", *bound), vectors, _SAME_LENGTH, _NO_NULLS)


@rule("euclidean_distance", _VECTORS, "The length of the line between two points")
def _euclidean_distance(result: Type, *vectors: Value) -> Sql:
    term = "power(x - y, 2D)"
    return checked(result, lambda *bound: sql("sqrt({0})", _pairwise(term, *bound)), vectors, _SAME_LENGTH, _NO_NULLS)


@rule("cosine_similarity", _VECTORS, _SIMILARITY)
def _cosine_similarity(result: Type, *vectors: Value) -> Sql:
    def cosine(product: Value, first: Value, second: Value) -> Sql:
        return divide_doubles(product, sql("sqrt({0} * {1})", first, second))

    def of_vectors(left: Value, right: Value) -> Sql:
        sums = [_pairwise("x * y", *pair) for pair in ((left, right), (left, left), (right, right))]
        return checked(result, cosine, sums, _ZERO)

    return checked(result, of_vectors, vectors, _SAME_LENGTH)


@rule("cosine_distance", _VECTORS, "One less the cosine of the angle between the vectors")
def _cosine_distance(result: Type, *vectors: Value) -> Sql:
    return sql("1D - {0}", _cosine_similarity(result, *vectors))


@rule("cosine_similarity", "map(varchar,double), map(varchar,double) -> double", _SIMILARITY, can_fail=False)
def _sparse_cosine_similarity(result: Type, *vectors: Value) -> Sql:
    def cosine(left: Value, right: Value) -> Sql:
        product = _total(sql("map_values(map_zip_with({0}, {1}, (name, x, y) -> coalesce(x * y, 0D)))", left, right))
        squares = [_pairwise("x * y", values_of(vector), values_of(vector)) for vector in (left, right)]
        return divide_doubles(product, sql("sqrt({0}) * sqrt({1})", *squares))

    return let(cosine, *vectors)
