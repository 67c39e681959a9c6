"""ADBC and pyarrow as the tests use them."""

import adbc_driver_flightsql.dbapi
import pytest
from pyarrow import flight

from gateway.flight.messages import pack

COOKIES = {"adbc.flight.sql.rpc.with_cookie_middleware": "true"}


def connect(server, *, token=None, login=None, options=None, **state):
    """Takes credentials and state as the HTTP client does."""
    headers = {f"x-trino-{name.replace('_', '-')}": value for name, value in state.items()}
    settings = {f"adbc.flight.sql.rpc.call_header.{name}": value for name, value in headers.items()}
    if token:
        settings["adbc.flight.sql.authorization_header"] = f"Bearer {token}"
    if login:
        settings |= {"username": login[0], "password": login[1]}
    return adbc_driver_flightsql.dbapi.connect(server.flight_url, settings | (options or {}), autocommit=True)


def fetch(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetch_arrow_table()


def rows(connection, sql, parameters=None):
    columns = fetch(connection, sql, parameters).columns
    return [list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)]


def ask(server, sql, **options):
    with connect(server, **options) as connection:
        return rows(connection, sql)


def refusal(server, sql, **options):
    with pytest.raises(adbc_driver_flightsql.dbapi.Error) as raised:
        ask(server, sql, **options)
    assert "Traceback" not in str(raised.value)
    return str(raised.value)


def command(name, **fields):
    return flight.FlightDescriptor.for_command(pack(name, **fields))


def as_user(token):
    return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())], timeout=60)
