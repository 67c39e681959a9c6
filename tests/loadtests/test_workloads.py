import pytest

from compat.syntax.parser import parse
from loadtests import report
from loadtests.race import Outcome
from loadtests.templates import fill, read_statements
from loadtests.workloads import WORKLOADS

# The standards' queries come from Maven.
STANDARDS = ("tpch", "tpcds")
NAMES = [pytest.param(name, marks=[pytest.mark.services] * (name in STANDARDS)) for name in WORKLOADS]


@pytest.mark.parametrize("name", NAMES)
def test_statements_parse_and_change_from_run_to_run(name):
    templates = WORKLOADS[name]("sf1").queries.values()
    pairs = [(fill(template, "sf1", 0), fill(template, "sf1", 1)) for template in templates]
    for _, sql in pairs:
        parse(sql)
    changed = sum(one != other for one, other in pairs) / len(pairs)
    assert changed >= 0.4 if name != "dashboard" else changed == 0
    assert changed == 1 or name != "tpch"


def test_equal_lists_choose_alike_and_keys_exist():
    for run in range(50):
        year, next_year, customer, order = map(
            int, fill("${1..5} ${2|3|4|5|6} ${customer} ${order}", "tiny", run).split()
        )
        assert next_year == year + 1 and 1 <= customer <= 1500 and order % 32 == 1 and order < 60_000


def test_a_comment_names_each_statement():
    assert list(read_statements("data", "web")) == ["hits", "clicks", "items"]


def test_the_summary_and_the_chart_show_losses_and_leave_out_failures(tmp_path):
    def outcome(trino, floegate):
        return Outcome({"Trino": [trino], "Floegate": [floegate]})

    sections = [
        report.Section("mixed", {"won": outcome(0.5, 0.1), "lost": outcome(0.1, 0.2)}),
        report.Section("broken", {"query": Outcome(fault="failed")}),
    ]
    assert report.summary(sections).splitlines()[2:] == [
        "| mixed, ms | 600.0 | 300.0 | 2.00 | 0.50, lost | 2 of 2 pass |",
        "| broken, ms | | | |  | 0 of 1 pass |",
    ]
    report.draw(sections, tmp_path / "chart.svg")
    chart = (tmp_path / "chart.svg").read_text()
    assert "mixed" in chart and "2.00×" in chart and "broken" not in chart
