from decimal import Decimal

import pytest

from loadtests import report, workloads
from loadtests.comparison import difference, is_order_in_doubt
from loadtests.engines import Answer
from loadtests.race import Outcome

TYPES = ["double", "decimal(3, 2)"]
ROWS = [[0.3, Decimal("1.10")], [float("nan"), None]]


def answer(rows, types=TYPES):
    return Answer(["a", "B"], types, rows, 1)


def test_rounding_of_doubles_and_an_order_not_asked_for_do_not_matter():
    assert difference("TABLE t", answer(ROWS), answer([[float("nan"), None], [0.1 + 0.2, ROWS[0][1]]])) is None


@pytest.mark.parametrize(
    ("clauses", "rows", "fault"),
    [
        ("ORDER BY a", [[1, 5], [2, 7], [2, 6]], None),
        ("ORDER BY t.x", [[1, 5], [2, 7], [2, 6]], None),
        ("ORDER BY 1, b", [[1, 5], [2, 7], [2, 6]], "order differs at row 2"),
        ("ORDER BY a", [[2, 6], [2, 7], [1, 5]], "order differs at row 1"),
        ("ORDER BY hidden", [[1, 5], [2, 7], [2, 6]], None),
        ("ORDER BY hidden, b", [[1, 5], [2, 7], [2, 6]], "order differs at row 2"),
        ("ORDER BY a LIMIT 3", [[1, 5], [2, 8], [2, 9]], None),
        ("ORDER BY a LIMIT 3", [[1, 4], [2, 6], [2, 7]], "rows differ"),
        ("ORDER BY a LIMIT 3", [[1, 5], [2, 6], [3, 7]], "order differs at row 3"),
        ("ORDER BY a LIMIT 4", [[1, 5], [2, 8], [2, 9]], "rows differ"),
        ("ORDER BY a FETCH FIRST 3 ROWS WITH TIES", [[1, 5], [2, 8], [2, 9]], "rows differ"),
        ("ORDER BY hidden LIMIT 3", [[1, 5], [2, 8], [2, 9]], "rows differ"),
    ],
)
def test_only_ties_may_be_ordered_or_cut_differently(clauses, rows, fault):
    found = difference(f"SELECT t.x a, b FROM t {clauses}", answer([[1, 5], [2, 6], [2, 7]]), answer(rows))
    assert (found and found.partition(":")[0]) == fault


@pytest.mark.parametrize(
    ("types", "rows", "fault"),
    [
        (["double", "double"], ROWS, "types differ"),
        (TYPES, ROWS[:1], "row counts differ"),
        (TYPES, [[0.3, Decimal("1.11")], ROWS[1]], "rows differ"),
        (TYPES, [[0.3000001, Decimal("1.10")], ROWS[1]], "rows differ"),
    ],
)
def test_other_differences_are_faults(types, rows, fault):
    assert difference("TABLE t", answer(ROWS), answer(rows, types)).startswith(fault)


def test_a_hidden_sort_key_leaves_another_order_in_doubt():
    assert is_order_in_doubt("SELECT a, b FROM t ORDER BY hidden", answer(ROWS), answer(ROWS[::-1]))
    assert not is_order_in_doubt("SELECT a, b FROM t ORDER BY hidden", answer(ROWS), answer(ROWS))
    assert not is_order_in_doubt("SELECT a, b FROM t", answer(ROWS), answer(ROWS[::-1]))


def test_a_failed_query_is_left_out_of_the_total():
    outcomes = {"a": Outcome({"Trino": [0.1, 0.2, 0.9], "Floegate": [0.1]}), "b": Outcome(fault="Floegate failed")}
    assert report.markdown(report.Section("title", outcomes)).endswith(
        "| Total of 1 | 200.0 | 100.0 | 2.00 | 1 of 2 pass |"
    )


def test_a_folder_gives_one_statement_for_each_file(tmp_path):
    (tmp_path / "q.sql").write_text("CREATE OR REPLACE VIEW v AS SELECT 1 a; SELECT a FROM v;\n")
    assert workloads.folder(tmp_path).queries == {"q": "WITH v AS ( SELECT 1 a) SELECT a FROM v"}
