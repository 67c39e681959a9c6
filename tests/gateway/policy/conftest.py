import pytest

from tests.gateway.policy import shop
from tests.stack.opa import running_opa


@pytest.fixture(scope="session")
def agent(tmp_path_factory):
    with running_opa(tmp_path_factory.mktemp("opa")) as started:
        yield started


@pytest.fixture
def opa(agent):
    agent.load(shop.REGO)
    return agent
