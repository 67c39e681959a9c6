"""Failures as gRPC's statuses."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from pyarrow import flight
from starlette.exceptions import HTTPException

from compat.errors import ErrorCode, TrinoError
from gateway.auth.credentials import AuthenticationError
from gateway.rates import TooManyRequestsError

# A status travels in a header, and clients drop one that is long.
_MOST_MESSAGE_BYTES = 1500
_STATUSES = {
    ErrorCode.PERMISSION_DENIED: flight.FlightUnauthorizedError,
    ErrorCode.USER_CANCELED: flight.FlightCancelledError,
    ErrorCode.ADMINISTRATIVELY_KILLED: flight.FlightCancelledError,
    ErrorCode.EXCEEDED_TIME_LIMIT: flight.FlightTimedOutError,
    ErrorCode.QUERY_QUEUE_FULL: flight.FlightUnavailableError,
    ErrorCode.SERVER_SHUTTING_DOWN: flight.FlightUnavailableError,
    ErrorCode.IDENTITY_PROVIDER_UNAVAILABLE: flight.FlightUnavailableError,
    ErrorCode.GENERIC_INTERNAL_ERROR: flight.FlightInternalError,
}

_log = structlog.get_logger()


@contextmanager
def as_status() -> Iterator[None]:
    """For any exception that is not one of Flight's own, pyarrow would send the client a traceback."""
    try:
        yield
    except TrinoError as error:
        status = _STATUSES.get(error.code, flight.FlightServerError)
        raise status(_short(f"{error.code.name}: {error}")) from None
    except AuthenticationError as error:
        raise flight.FlightUnauthenticatedError(str(error)) from None
    except TooManyRequestsError as error:
        raise flight.FlightUnavailableError(f"{error}; retry in {error.retry_seconds} s") from None
    except HTTPException as refusal:
        status = flight.FlightUnauthorizedError if refusal.status_code == 403 else flight.FlightServerError
        raise status(_short(refusal.detail)) from None
    except Exception:
        _log.exception("Flight call failed unexpectedly")
        raise flight.FlightInternalError("GENERIC_INTERNAL_ERROR: Internal error; see the server's log") from None


def _short(message: str) -> str:
    return message.encode(errors="replace")[:_MOST_MESSAGE_BYTES].decode(errors="ignore")
