"""The store on both of its databases. Two stores on one database stand for two gateways."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
import sqlalchemy

from compat.errors import TrinoError
from engine.policy.built_in.records import Effect, Grant, KnownColumn, Membership, Role, TablePolicy, role, user
from engine.policy.built_in.store import Store
from engine.settings import SetupError
from tests.stack import java
from tests.stack.postgres import running_postgres

ODD = "o'hara\"; DROP TABLE policy_records; -- \0 é%s"
COLUMN = KnownColumn(ODD, "3")
RECORDS = [
    Role(ODD),
    Membership(ODD, user("Ann"), is_admin=True),
    Grant(role(ODD), "SELECT", Effect.DENY, "root", ("lake", "a.b", ODD), "id", COLUMN),
    Grant(user("bo"), "CREATE", Effect.GRANT_OPTION, "root", ("lake",)),
    TablePolicy(
        "p",
        ("c", "s", "t"),
        "id",
        COLUMN,
        ODD,
        None,
        (role("r"),),
        (),
        ("c", "s"),
        {"x": COLUMN},
        ((("c", "s", "m"), ("x",)),),
    ),
]


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as started:
        yield started


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def database(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "policy.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.uri(postgres.new_database())


@pytest.fixture
def open_store(database):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Store(database)))


def execute(database, statement):
    address = database.replace("://", "+psycopg://") if isinstance(database, str) else f"sqlite:///{database}"
    with sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool).begin() as connection:
        connection.exec_driver_sql(statement)


def test_every_kind_of_record_comes_back_as_it_was(open_store):
    with open_store().editing() as edit:
        edit.added += RECORDS
    assert list(open_store().current().row_ids) == RECORDS


def test_each_gateway_sees_every_change_at_once(open_store):
    stores, expected, chance = [open_store(), open_store()], set(), random.Random(7)
    for _ in range(40):
        record = chance.choice(RECORDS)
        with chance.choice(stores).editing() as edit:
            (edit.removed if record in expected else edit.added).append(record)
        expected ^= {record}
        assert set(chance.choice(stores).current().row_ids) == expected


def test_an_unchanged_policy_costs_one_statement(open_store):
    store, statements = open_store(), []
    first = store.current()

    def note(connection, cursor, statement, *rest):
        statements.append(statement)

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", note)
    try:
        assert store.current() is first
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", note)
    assert len(statements) == 1


def test_gateways_that_start_and_edit_together_take_turns(open_store):
    def count_up(_):
        store = open_store()
        for _ in range(5):
            with store.editing() as edit:
                edit.added.append(Role(str(len(edit.before.roles))))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(4)))
    assert open_store().current().roles == {"public", *map(str, range(1, 21))}


def test_a_failed_edit_leaves_nothing(open_store):
    store = open_store()
    with pytest.raises(ZeroDivisionError), store.editing() as edit:
        edit.added.append(Role("half"))
        raise ZeroDivisionError
    assert store.current().row_ids == open_store().current().row_ids == {}


def test_a_store_that_fails_denies_and_then_recovers(open_store, database):
    store = open_store()
    store.current()
    execute(database, "ALTER TABLE policy_version RENAME TO away")
    with pytest.raises(TrinoError, match="Access Denied: The policy store is unavailable"):
        store.current()
    execute(database, "ALTER TABLE away RENAME TO policy_version")
    assert store.current().roles == {"public"}


def test_a_record_that_cannot_be_read_denies(open_store, database):
    store = open_store()
    execute(database, "INSERT INTO policy_records (kind, document) VALUES ('policy', '{}')")
    with pytest.raises(TrinoError, match="Access Denied"):
        store.current()


def test_a_later_format_is_refused(open_store, database):
    open_store()
    execute(database, "UPDATE policy_format SET version_num = '999'")
    with pytest.raises(SetupError, match="Upgrade Floegate"):
        open_store()


@pytest.mark.services
def test_a_lost_connection_is_made_again(postgres):
    name = postgres.new_database()
    with closing(Store(postgres.uri(name))) as store:
        first = store.current()
        ending = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        execute(postgres.uri("postgres"), ending)
        assert store.current() is first


def test_an_address_that_fails_does_not_give_its_password_away():
    for address in (f"postgresql://me:hunter2@127.0.0.1:{java.free_port()}/none", "postgresql://me:x@y:hunter2/"):
        with pytest.raises(SetupError, match="Cannot open the policy store") as raised:
            Store(address)
        assert "hunter2" not in str(raised.value)
