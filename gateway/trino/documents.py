"""The JSON documents of the protocol. An absent field is left out, never null."""

import orjson

from compat.errors import TrinoError
from gateway.queries.query import Page, Query, State
from gateway.trino.columns import describe_column, knows_precision

Document = dict[str, object]


def query_results(query: Query, base_url: str, next_uri: str | None, page: Page | None = None) -> Document:
    document: Document = {"id": query.id, "infoUri": f"{base_url}/ui/queries/{query.id}"}
    if next_uri:
        document["nextUri"] = next_uri
    if page:
        document |= {"error": _error(page.error)} if page.error else _contents(query, page)
    return document | {"stats": _statistics(query, _state(query, page)), "warnings": []}


def _state(query: Query, page: Page | None) -> State:
    """The state that goes with this page, though the query may have moved on."""
    if page is None:
        return State.QUEUED
    if page.is_last:
        return State.FAILED if page.error else State.FINISHED
    return State.RUNNING if query.ended else query.state


def _contents(query: Query, page: Page) -> Document:
    outline = page.outline
    # JDBC reads an update's count from the first page with columns, so they wait until it is known.
    if outline is None or (outline.update_type and not (page.pieces or page.is_last)):
        return {}
    with_precision = knows_precision(query.request.state)
    contents: Document = {"columns": [describe_column(column, with_precision) for column in outline.columns]}
    if page.pieces:
        listed = orjson.Fragment(b"[%b]" % b",".join(page.pieces))
        is_plain = query.encoding is None or outline.update_type is not None
        contents["data"] = listed if is_plain else {"encoding": query.encoding, "segments": listed}
    if outline.update_type is not None:
        contents["updateType"] = outline.update_type
    if outline.update_count is not None:
        contents["updateCount"] = outline.update_count
    return contents


def _statistics(query: Query, state: State) -> Document:
    progress = query.shown_progress
    total = progress.total_tasks
    is_done = state in (State.FINISHED, State.FAILED)
    running = 0 if is_done else progress.running_tasks
    completed = total if state is State.FINISHED else progress.completed_tasks
    counters = {
        "state": state.value,
        "nodes": 1 if total else 0,
        "totalSplits": total,
        "queuedSplits": max(0, total - running - completed),
        "runningSplits": running,
        "completedSplits": completed,
        "cpuTimeMillis": progress.cpu_millis,
        "wallTimeMillis": progress.wall_millis,
        "processedRows": progress.rows_read,
        "processedBytes": progress.bytes_read,
        "physicalInputBytes": progress.bytes_read,
    }
    statistics: Document = {
        **counters,
        "queued": state is State.QUEUED,
        "scheduled": total > 0 or state is State.FINISHED,
        "queuedTimeMillis": query.queued_millis,
        "planningTimeMillis": query.planning_millis,
        "elapsedTimeMillis": query.elapsed_millis,
        "physicalWrittenBytes": progress.bytes_written,
        "peakMemoryBytes": progress.peak_memory_bytes,
        "spilledBytes": progress.bytes_spilled,
        "resultCacheHit": progress.is_cache_hit,
    }
    if total:
        statistics["progressPercentage"] = min(100.0, 100 * completed / total)
        statistics["runningPercentage"] = min(100.0, 100 * running / total)
        # The CLI draws the tree of stages whenever there are nodes and splits.
        statistics["rootStage"] = {**counters, "stageId": "0", "done": is_done, "subStages": []}
    elif state is State.FINISHED:
        statistics |= {"progressPercentage": 100.0, "runningPercentage": 0.0}
    return statistics


def _error(error: TrinoError) -> Document:
    return {
        "message": str(error),
        "errorCode": error.code.value,
        "errorName": error.code.name,
        "errorType": error.code.kind,
        **_location(error),
        "failureInfo": _failure(error),
    }


def _location(error: TrinoError) -> Document:
    if error.position is None:
        return {}
    return {"errorLocation": {"lineNumber": error.position.line, "columnNumber": error.position.column}}


def _failure(error: TrinoError) -> Document:
    return {
        "type": "io.trino.spi.TrinoException",
        "message": str(error),
        "suppressed": [],
        "stack": [],
        **_location(error),
    }


def query_info(query: Query) -> Document:
    summary, state = query.summary(), query.request.state
    session = {
        "user": summary.user,
        "source": state.source,
        "catalog": state.catalog,
        "schema": state.schema,
        "clientTags": sorted(state.tags),
    }
    document: Document = {
        "queryId": query.id,
        "state": summary.state,
        "query": summary.sql,
        "session": {name: value for name, value in session.items() if value is not None},
        "stats": _statistics(query, State(summary.state)),
        "warnings": [],
    }
    if error := summary.error:
        document["errorType"] = error.code.kind
        document["errorCode"] = {"code": error.code.value, "name": error.code.name, "type": error.code.kind}
        document["failureInfo"] = _failure(error)
    return document
