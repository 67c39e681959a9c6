"""The one place where failures of catalogs and storage become Trino's errors.

No message holds what a catalog answered: its error bodies may echo tokens or name what the user may not see.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyiceberg.exceptions import CommitFailedException, ResolveError, ValidationError

from compat.context import TableName
from compat.errors import ErrorCode, TrinoError

# Arrow reports a cloud's refusals as a plain OSError.
_REFUSED_BY_STORAGE = re.compile(
    r"AWS Error (ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|.*ExpiredToken)"
    r"|Azure Error: \[Auth|Status\((PERMISSION_DENIED|UNAUTHENTICATED)"
)


class TokenRefused(TrinoError):
    """The catalog did not accept the token at all, as opposed to denying its owner something."""


class CommitUnknown(TrinoError):
    """The commit may have landed, so its files must stay."""


class Unanswered(TrinoError):
    """The catalog may or may not have done what it was asked."""


def cannot(action: str) -> TrinoError:
    return TrinoError(ErrorCode.NOT_SUPPORTED, f"This connector does not support {action}")


def denied(action: str) -> TrinoError:
    return TrinoError(ErrorCode.PERMISSION_DENIED, f"Access Denied: Cannot {action}")


def catalog_not_found(catalog: str) -> TrinoError:
    return TrinoError(ErrorCode.CATALOG_NOT_FOUND, f"Catalog '{catalog}' not found")


def schema_not_found(schema: str) -> TrinoError:
    return TrinoError(ErrorCode.SCHEMA_NOT_FOUND, f"Schema '{schema}' does not exist")


def schema_exists(catalog: str, schema: str) -> TrinoError:
    return TrinoError(ErrorCode.SCHEMA_ALREADY_EXISTS, f"Schema '{catalog}.{schema}' already exists")


def schema_not_empty(schema: str) -> TrinoError:
    return TrinoError(ErrorCode.SCHEMA_NOT_EMPTY, f"Cannot drop non-empty schema '{schema}'")


def table_not_found(name: TableName) -> TrinoError:
    return TrinoError(ErrorCode.TABLE_NOT_FOUND, f"Table '{name}' does not exist")


def table_exists(name: TableName) -> TrinoError:
    return TrinoError(ErrorCode.TABLE_ALREADY_EXISTS, f"Table '{name}' already exists")


def conflict(name: TableName) -> TrinoError:
    return TrinoError(ErrorCode.TRANSACTION_CONFLICT, f"Table '{name}' was changed by another writer: try again")


def invalid_metadata(name: TableName) -> TrinoError:
    return TrinoError(
        ErrorCode.ICEBERG_INVALID_METADATA,
        f"The metadata of '{name}' is missing or damaged, or uses a feature of Iceberg that is not supported",
    )


def catalog_error(catalog: str, action: str, reason: str) -> TrinoError:
    return TrinoError(ErrorCode.ICEBERG_CATALOG_ERROR, f"Cannot {action}: catalog '{catalog}' {reason}")


def unanswered(catalog: str) -> TrinoError:
    return Unanswered(ErrorCode.ICEBERG_CATALOG_ERROR, f"Catalog '{catalog}' failed or did not answer in time")


def unreachable(catalog: str) -> TrinoError:
    return catalog_error(catalog, "go on", "cannot be reached, or did not accept its credentials")


def not_iceberg(identifier: tuple[str, str]) -> TrinoError:
    return TrinoError(ErrorCode.UNSUPPORTED_TABLE_TYPE, f"Not an Iceberg table: {'.'.join(identifier)}")


def commit_unknown(name: TableName) -> TrinoError:
    return CommitUnknown(
        ErrorCode.ICEBERG_COMMIT_ERROR,
        f"The catalog did not say whether the change to '{name}' was committed: check before you try again",
    )


def of_status(catalog: str, action: str, status: int) -> TrinoError:
    """For an HTTP status that has no meaning of its own in the call that got it."""
    if status in (401, 419):
        reason = f"Access Denied: Catalog '{catalog}' did not accept your token, which may have expired"
        return TokenRefused(ErrorCode.PERMISSION_DENIED, reason)
    if status == 403:
        return denied(action)
    if status in (405, 406, 501):
        return TrinoError(ErrorCode.NOT_SUPPORTED, f"Cannot {action}: catalog '{catalog}' does not support that")
    return catalog_error(catalog, action, f"answered with HTTP status {status}")


@contextmanager
def unless_denied() -> Iterator[None]:
    """Leaves the block quietly if the user lacks a right. A refused token still fails."""
    try:
        yield
    except TrinoError as error:
        if error.code != ErrorCode.PERMISSION_DENIED or isinstance(error, TokenRefused):
            raise


@contextmanager
def invalid_changes() -> Iterator[None]:
    """pyiceberg's objections to a change of metadata are about the user's own statement."""
    try:
        yield
    except (ValueError, ValidationError, ResolveError, CommitFailedException) as error:
        raise TrinoError(ErrorCode.ICEBERG_COMMIT_ERROR, f"Failed to change the table: {error}") from error


@contextmanager
def storage_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, PermissionError) or _REFUSED_BY_STORAGE.search(str(error)):
            raise denied(action) from error
        reason = "a file is missing" if isinstance(error, FileNotFoundError) else "the storage failed or refused"
        raise TrinoError(ErrorCode.ICEBERG_FILESYSTEM_ERROR, f"Cannot {action}: {reason}") from error
