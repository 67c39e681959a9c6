from random import Random

import pytest

from tests.differential.edges import table_definition
from tests.differential.expressions import Expressions
from tests.differential.queries import Queries
from tests.differential.run import outcomes
from tests.stack.trino_server import running_trino


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    with running_trino(tmp_path_factory.mktemp("trino")) as client:
        yield client


class _Misrounding:
    """A system with one fault, to show that the judge finds it."""

    def __init__(self, client):
        self.query = client.query
        self._client = client

    def run(self, sql, **options):
        return self._client.run(sql.replace("floor(", "ceil("), **options)


def test_a_seed_fixes_the_cases():
    def cases(random):
        return table_definition(random), Expressions(random).cases(20), Queries(random).case()

    assert cases(Random(1)) == cases(Random(1)) != cases(Random(2))


@pytest.mark.services
def test_generated_cases_get_trinos_answers(trino, server):
    judged = [outcome for _, outcome in outcomes(trino, server, seed=1, cases=800, query_share=0.02)]
    assert [outcome for outcome in judged if outcome.verdict in ("wrong", "type")] == []
    assert sum(outcome.verdict == "pass" for outcome in judged) > 760


@pytest.mark.services
def test_scans_keep_the_rows_that_their_conditions_allow(trino, server):
    judged = [outcome for _, outcome in outcomes(trino, server, seed=1, cases=240, filter_share=1)]
    assert [outcome for outcome in judged if outcome.verdict == "wrong"] == []
    assert sum(outcome.verdict == "pass" for outcome in judged) > 220


@pytest.mark.services
def test_a_case_on_which_trino_contradicts_itself_is_disputed(trino, server):
    judged = outcomes(trino, server, seed=1, cases=3000, only=r"^CASE (\w+) WHEN \1 THEN")
    assert {outcome.verdict for _, outcome in judged} & {"disputed", "wrong"} == {"disputed"}


@pytest.mark.services
def test_a_fault_is_found_and_shrunk(trino, server):
    judged = outcomes(trino, _Misrounding(server), seed=3, cases=2000, only=r".floor\(")
    wrong = [outcome for _, outcome in judged if outcome.verdict == "wrong"]
    assert wrong
    assert all(outcome.row is not None for outcome in wrong)
    assert any(outcome.sql.startswith("floor(") for outcome in wrong)


def test_every_form_can_be_given_arguments():
    assert len(Expressions(Random(1)).cases(20_000)) == 20_000
