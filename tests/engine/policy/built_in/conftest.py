import itertools

import pytest

from tests.stack.guarded import BUILT_IN, guarded_server

_numbers = itertools.count()


@pytest.fixture(scope="session")
def built_in_server(tmp_path_factory):
    with guarded_server(tmp_path_factory.mktemp("built_in"), BUILT_IN) as server:
        yield server


@pytest.fixture
def schema(built_in_server):
    name = f"s{next(_numbers)}"
    built_in_server.user("root")(f"CREATE SCHEMA {name}")
    return name


@pytest.fixture
def user(built_in_server, schema):
    return lambda name, *roles: built_in_server.user(name, *roles).but(schema=schema)


@pytest.fixture
def root(user):
    """The administrator, who has made an empty table `t`."""
    user("root")("CREATE TABLE t (id integer, region varchar, ssn varchar)")
    return user("root")
