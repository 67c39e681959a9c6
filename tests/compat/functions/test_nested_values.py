"""NULL and NaN inside arrays, rows and the keys of maps."""

import pytest

from tests.compat.expressions import check
from tests.compat.queries import check_query, label

NAN_KEY = "MAP(ARRAY[nan(), 1e0], ARRAY[1, 2])"
PLAIN_KEYS = "MAP(ARRAY[2e0, 1e0], ARRAY[3, 4])"
ZIPPED = "map_zip_with(#1, #2, (k, a, b) -> ARRAY[a, b])"
ARRAY_KEY = "MAP(ARRAY[ARRAY[1, 0]], ARRAY[7])"


def test_keys_of_maps(server):
    zipped = "map(double, array(integer))"
    cases = [
        (ZIPPED, [NAN_KEY, PLAIN_KEYS], zipped, {"NaN": [1, None], "1.0": [2, 4], "2.0": [None, 3]}),
        (ZIPPED, [PLAIN_KEYS, NAN_KEY], zipped, {"NaN": [None, 1], "1.0": [4, 2], "2.0": [3, None]}),
        (ZIPPED, [PLAIN_KEYS, "CAST(NULL AS map(double, integer))"], zipped, None),
        (ZIPPED, [NAN_KEY, NAN_KEY], "NOT_SUPPORTED"),
        ("#1 = #2", [NAN_KEY, NAN_KEY], "boolean", False),
        ("#1 IS DISTINCT FROM #2", [PLAIN_KEYS, "MAP(ARRAY[1e0, 2e0], ARRAY[4, 3])"], "boolean", False),
        ("#1 IS DISTINCT FROM #2", [NAN_KEY, NAN_KEY], "NOT_SUPPORTED"),
        ("element_at(#1, #2)", [ARRAY_KEY, "ARRAY[2, NULL]"], "integer", None),
        ("element_at(#1, #2)", [ARRAY_KEY, "CAST(NULL AS array(integer))"], "integer", None),
        ("element_at(#1, #2)", [ARRAY_KEY, "ARRAY[1, NULL]"], "NOT_SUPPORTED"),
    ]
    check(server, cases)


def test_nulls_that_spare_no_error(server):
    cases = [
        ("#1 || NULL", ["ARRAY[1]"], "AMBIGUOUS_FUNCTION_CALL"),
        ("least(NULL, #1, 0.5)", [f"DECIMAL '{'9' * 38}'"], "INVALID_CAST_ARGUMENT"),
        ("greatest(#1, #2 + 1)", ["CAST(NULL AS integer)", "1"], "integer", None),
        ("greatest(#1, #2 + 1)", ["0", "1"], "integer", 2),
        ("typeof(1 / #1)", ["1"], "varchar", "integer"),
        ("typeof(1 / #1)", ["0"], "DIVISION_BY_ZERO"),
        ("dot_product(#1, #1)", ["ARRAY[1e0, NULL]"], "NOT_SUPPORTED"),
        ("cosine_similarity(#1, #1)", ["ARRAY[1e0, NULL]"], "double", None),
        ("element_at(ARRAY[1], #1)", [f"BIGINT '{-(2**63)}'"], "NUMERIC_VALUE_OUT_OF_RANGE"),
    ]
    check(server, cases)


def rows_of(*values):
    return f"(SELECT x FROM UNNEST(ARRAY[{', '.join(f'ROW({value})' for value in values)}]) t(x))"


APART = rows_of("ARRAY[2, 1]", "ARRAY[1, NULL]", "NULL")
TIED = rows_of("ARRAY[1, 1]", "ARRAY[1, NULL]")
WITH_NAN = rows_of("ARRAY[1e0]", "ARRAY[nan()]", "ARRAY[0e0]")
QUERIES = [
    (f"SELECT x FROM {APART} ORDER BY x", "array(integer)", [[[1, None]], [[2, 1]], [None]]),
    (f"SELECT x FROM {TIED} ORDER BY x", "NOT_SUPPORTED"),
    (f"SELECT x FROM {TIED} ORDER BY x[2], x", "array(integer)", [[[1, 1]], [[1, None]]]),
    (f"SELECT rank() OVER (ORDER BY x) FROM {TIED}", "NOT_SUPPORTED"),
    (f"SELECT array_agg(1 ORDER BY x) FROM {TIED}", "NOT_SUPPORTED"),
    (f"SELECT max(ROW(x[1], x[2])) FROM {TIED}", "NOT_SUPPORTED"),
    (
        f"SELECT min(x), max(x), min_by(x[1], x), max(x) FILTER (WHERE false) FROM {APART}",
        "array(integer); array(integer); integer; array(integer)",
        [[[1, None], [2, 1], 1, None]],
    ),
    (f"SELECT x FROM {WITH_NAN} ORDER BY x NULLS FIRST", "array(double)", [[["NaN"]], [[0.0]], [[1.0]]]),
    (
        f"SELECT max(x), max(x, 2), array_agg(x[1] ORDER BY x DESC) FROM {WITH_NAN}",
        "array(double); array(array(double)); array(double)",
        [[[1.0], [[1.0], [0.0]], ["NaN", 1.0, 0.0]]],
    ),
    (f"SELECT DISTINCT x FROM {rows_of(NAN_KEY, NAN_KEY)}", "NOT_SUPPORTED"),
]


@pytest.mark.parametrize("case", QUERIES, ids=label)
def test_order_and_groups(server, case):
    check_query(server, case)
