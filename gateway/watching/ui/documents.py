"""A query as the web page shows it. Plans and table names are left out: they may tell more than EXPLAIN would."""

from typing import Any

from compat.syntax.redaction import redact
from gateway.queries.events import Report

Document = dict[str, Any]

_HEADLINE_CHARACTERS = 300
_MOST_CHARACTERS = 65_536
_MOST_STEPS = 300
_HAVE_PLANS = (
    "QUERY",
    "INSERT",
    "UPDATE",
    "DELETE",
    "MERGE",
    "CREATE TABLE AS",
    "CREATE VIEW",
    "CREATE MATERIALIZED VIEW",
)


def headline(report: Report) -> Document:
    summary, progress = report.summary, report.shown_progress
    return {
        "id": summary.query_id,
        "state": summary.state,
        "outcome": report.outcome,
        "user": summary.user[:_HEADLINE_CHARACTERS],
        "source": (summary.source or "")[:_HEADLINE_CHARACTERS],
        "created": summary.created,
        "seconds": report.elapsed_seconds,
        "tasks": progress.total_tasks,
        "completedTasks": progress.completed_tasks,
        "rows": report.rows_returned if report.rows_changed is None else report.rows_changed,
        "sql": summary.sql[:_HEADLINE_CHARACTERS],
    }


def details(report: Report) -> Document:
    summary, progress, start = report.summary, report.shown_progress, report.summary.created.timestamp()
    prepared = {name: redact(text) for name, text in report.footprint.prepared.items()}
    session = {"catalog": report.state.catalog, "schema": report.state.schema, "path": report.state.path}
    size = len(summary.sql) + sum(len(text or "") for text in (*prepared, *prepared.values(), *session.values()))
    is_whole = size <= _MOST_CHARACTERS
    steps = [step for step in report.steps if step.kind != "job" or progress.jobs]
    return headline(report) | {
        "sql": summary.sql[:_MOST_CHARACTERS],
        "isWhole": is_whole,
        "hasPlan": is_whole and report.footprint.kind in _HAVE_PLANS,
        "prepared": prepared if is_whole else {},
        "session": {**session, "zone": report.state.zone} if is_whole else {},
        "error": summary.error and redact(str(summary.error))[:_MOST_CHARACTERS],
        "isCacheHit": progress.is_cache_hit,
        "cpuSeconds": progress.cpu_millis / 1000,
        "rowsRead": progress.rows_read,
        "bytesRead": progress.bytes_read,
        "bytesSpilled": progress.bytes_spilled,
        "steps": [(step.kind, step.start - start, step.end - step.start) for step in steps[:_MOST_STEPS]],
    }
