"""Structured logs on standard error, for our own events and those of libraries."""

import logging
import re
import sys
from contextlib import suppress
from typing import TextIO

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

# Nothing of ours logs a credential, but a library's exception may quote one.
_CREDENTIALS = re.compile(
    r"\b(?:Bearer|Basic) [\w.~+/=-]{8,}|\beyJ[\w-]+\.[\w.-]+|\bfloegate_(?:key|session)_[\w-]+"
    r"|(?<=://)[^/\s:@]+:[^/\s@]+(?=@)"
)


def _redact(logger: WrappedLogger, level: str, event: EventDict) -> EventDict:
    return {key: _CREDENTIALS.sub("***", value) if isinstance(value, str) else value for key, value in event.items()}


class _LossyLogger(structlog.WriteLogger):
    """A log on a full disk must not fail the thread that writes to it."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    info = warning = error = exception = critical = msg


def configure_logs(stream: TextIO | None = None) -> None:
    """Lines for people on a terminal, and JSON elsewhere."""
    stream = stream or sys.stderr
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # As plain text: a richer traceback would show local variables.
        structlog.processors.format_exc_info,
        _redact,
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if stream.isatty()
        else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: _LossyLogger(stream),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(stream)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *processors]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
