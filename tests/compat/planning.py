"""Translating queries over tables whose statistics a test makes up."""

from compat.analysis import Analyzer
from compat.context import Column, Environment, Table, Tuning
from compat.lowering import lower
from compat.syntax.parser import parse_query

TUNING = Tuning(broadcast_bytes=2**27, hash_bytes=2**30)


class Tables:
    def __init__(self, *namespace):
        self._namespace = namespace
        self._tables = {}

    def add(self, name, rows, /, **columns):
        """Each column is its type and its statistics."""
        self._tables[name] = rows, columns
        return self

    def resolve(self, name, version=None):
        rows, columns = self._tables[name.name]
        statistics = {column: found for column, (_, found) in columns.items()}
        typed = tuple(Column(column, type_) for column, (type_, _) in columns.items())
        return Table(name, typed, (*self._namespace, name.name), rows, 0, statistics=lambda: statistics)

    def lower(self, sql):
        environment = Environment(catalog="lake", schema="shop")
        return lower(Analyzer(environment, self).query(parse_query(sql)), environment)
