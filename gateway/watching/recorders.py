"""The listeners that every process which runs queries has, whether or not it serves HTTP."""

from collections.abc import Iterator
from contextlib import contextmanager

from gateway.configuration import Settings
from gateway.queries.service import QueryService
from gateway.watching.audit.log import AuditLog


@contextmanager
def recording(settings: Settings, queries: QueryService) -> Iterator[None]:
    """Closes the service at the end, so that its last queries are recorded too. Raises SetupError."""
    try:
        if settings.audit.enabled:
            queries.events.subscribe("audit", AuditLog(settings))
        if settings.lineage.url or settings.lineage.file:
            # Imported here because its libraries would slow every start.
            from gateway.watching.lineage.reporter import subscribe_lineage

            subscribe_lineage(settings, queries.events)
        yield
    finally:
        queries.close()
        queries.close_events()
