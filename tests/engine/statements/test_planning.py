"""Queries whose size the statistics misjudge, and the ways to turn planning off."""

import pytest


@pytest.fixture
def skewed(lake):
    """Nearly all rows have `kind` 0, where the statistics expect each of a thousand kinds as often."""
    lake.do("""
        CREATE TABLE events AS
        SELECT n, IF(n <= 1000, n, 0) kind FROM TABLE(sequence(1, 30000)) numbers(n)""")
    return lake


@pytest.mark.parametrize("ending", ["", "ORDER BY n", "AND regexp_like(CAST(n AS varchar), '.')"])
def test_a_result_far_larger_than_expected_is_whole(skewed, ending):
    assert sorted(skewed.rows(f"SELECT n FROM events WHERE kind = 0 {ending}")) == [[n] for n in range(1001, 30001)]


def test_a_lookup_that_needs_no_job_still_reports_what_it_read(skewed):
    answer = skewed.query("SELECT kind FROM events WHERE n = 7")
    assert answer.rows == [[7]]
    assert answer.pages[-1]["stats"]["completedSplits"] == 1


def test_a_failed_lookup_leaves_its_session_usable(skewed):
    assert skewed.failure("SELECT 1 / (kind - 7) FROM events WHERE n = 7") == "DIVISION_BY_ZERO"
    assert skewed.rows("SELECT 1 / (kind - 7) FROM events WHERE n = 8") == [[1]]


def test_a_session_property_leaves_planning_to_spark(skewed):
    explain = "EXPLAIN SELECT count(*) FROM events a JOIN events b ON a.n = b.kind"
    assert "Coalesce" in skewed.value(explain)
    assert "Coalesce" not in skewed.value(explain, session="enable_stats_calculator=false")
