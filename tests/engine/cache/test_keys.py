"""Keys that a catalog vends must not defeat the cache, and their absence must."""

from uuid import uuid4

from compat.analysis import Analyzer
from compat.context import Column, Environment, TableName
from compat.lowering import lower
from compat.syntax.parser import parse_query
from compat.types import BIGINT
from engine.cache.keys import result_key
from engine.catalogs.access import TableAccess
from engine.catalogs.changes import new_metadata
from engine.catalogs.keys import ACCESS_KEY, SECRET_KEY, StorageKeys
from engine.catalogs.stored import StoredTable, TableDefinition
from engine.catalogs.types import schema_of
from engine.request import Identity, Request

METADATA = new_metadata(TableDefinition(schema_of([Column("n", BIGINT)])), "s3://bucket/t", uuid4())
REQUEST = Request("id", "SELECT sum(n) FROM lake.s.t", Identity("issuer", "subject", "ann"))


def translated(keys):
    """Spark's SQL, and the key of its result."""
    stored = StoredTable(TableName("lake", "s", "t"), ("s", "t"), METADATA, "s3://bucket/t/1.metadata.json", keys)
    tables = TableAccess(None, None, REQUEST.identity, REQUEST.control, "UTC")
    tables.resolve = lambda name, version: tables.read(stored)
    plan = Analyzer(Environment(), tables).query(parse_query(REQUEST.sql))
    query = lower(plan, Environment())
    return query.sql, result_key(REQUEST, plan, query, ())


def test_only_the_kind_of_access_counts():
    (sql, key), (other_sql, other_key) = (translated(StorageKeys({ACCESS_KEY: it, SECRET_KEY: it})) for it in "ab")
    assert sql != other_sql and key == other_key is not None
    assert translated(StorageKeys({}))[1] not in (key, None)
    assert translated(StorageKeys({}, sign=lambda request: request))[1] is None
