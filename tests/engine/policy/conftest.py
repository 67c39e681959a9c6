import itertools

import pytest

from tests.stack.guarded import BUILT_IN, guarded_server

_numbers = itertools.count()


@pytest.fixture(scope="session")
def built_in_server(tmp_path_factory):
    files_dir = tmp_path_factory.mktemp("built_in_files")
    files = f"[files]\nread = ['{files_dir}']\nwrite = ['{files_dir}']\n"
    with guarded_server(tmp_path_factory.mktemp("built_in"), files + BUILT_IN) as server:
        server.files_dir = files_dir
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


def _make_staff(root):
    root(
        """CREATE TABLE staff (id, region, salary, ssn, code) AS VALUES
            (1, 'eu', 100, '111-00-3333', '7'), (2, 'us', 90000, '999-00-2222', 'none'),
            (3, 'eu', 300, '333-00-1111', '8'), (4, 'asia', 400, '444-00-4444', '9')""",
        "GRANT SELECT, INSERT, UPDATE, DELETE ON staff TO ann",
        "CREATE POLICY europe ON staff FILTER (region = 'eu') TO ann",
        "CREATE POLICY private ON staff MASK ssn WITH LAST_FOUR TO ann",
    )


@pytest.fixture
def admin(user):
    """The administrator, who has made a table `staff` of which Ann sees half."""
    _make_staff(user("root"))
    return user("root")


@pytest.fixture
def ann(user, admin):
    return user("ann")


@pytest.fixture(scope="session")
def staff(built_in_server):
    """Ann, on a table `staff` that tests share and must not change."""
    root, ann = (built_in_server.user(name).but(schema="unchanged") for name in ("root", "ann"))
    root("CREATE SCHEMA unchanged")
    _make_staff(root)
    return ann
