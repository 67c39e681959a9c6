"""Queries that only pass on a table's rows."""

from dataclasses import replace

from compat.lowering import SparkQuery
from compat.plan import Project, QueryPlan, Reference, Scan, Union

_LEAST_SPLIT_BYTES = 8 * 2**20
_USUAL_SPLIT_BYTES = 128 * 2**20
_SPLITS = 64


def in_small_splits(plan: QueryPlan, query: SparkQuery) -> SparkQuery:
    """Rows leave Spark only as tasks end, and Iceberg would give each core one task for the whole table.

    A scan with a filter is left as it is: it may give few rows, and more tasks would only slow it.
    """
    size = query.input_bytes or 0
    if not _LEAST_SPLIT_BYTES < size < _SPLITS * _USUAL_SPLIT_BYTES:
        return query
    if not all(isinstance(node, Scan | Project | Reference | Union) for node in plan.root.walk()):
        return query
    split = {"spark.sql.iceberg.read.split-size": str(max(_LEAST_SPLIT_BYTES, size // _SPLITS))}
    return replace(query, settings={**query.settings, **split})
