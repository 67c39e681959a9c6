"""Statements that change the state which the client keeps, and those that start and end transactions."""

from compat.errors import ErrorCode, TrinoError
from compat.syntax import statements
from compat.syntax.text import format_expression
from compat.types import INTERVAL_DAY, Varchar
from compat.zones import canonical_zone, offset_zone
from engine.properties import property_text
from engine.request import Result, StateChanges
from engine.statements.execution import Execution
from engine.statements.results import done
from engine.statements.session_properties import TIME_ZONE, find_property

_MILLIS_PER_MINUTE = 60_000
_ISOLATION = "isolation level "


def use(execution: Execution, statement: statements.Use) -> Result:
    named = statement.catalog.name if statement.catalog else None
    catalog, schema = execution.catalog_name(named, statement), statement.schema.name
    if execution.listing.schema_properties(catalog, schema) is None:
        raise TrinoError(ErrorCode.NOT_FOUND, f"Schema does not exist: {catalog}.{schema}")
    return done("USE", StateChanges(catalog=named, schema=schema))


def set_session(execution: Execution, statement: statements.SetSession) -> Result:
    name = ".".join(part.name for part in statement.name)
    try:
        definition = find_property(name, execution.listing.known_catalogs)
    except TrinoError as error:
        raise error.at(statement.value.position) from None
    failure = f"Unable to set session property '{name}' to '{format_expression(statement.value)}'"
    given_type = execution.analyzer().constant(statement.value).type
    try:
        value = execution.analyzer().constant(statement.value, definition.type).value
    except TrinoError:
        reason = f"{failure}: Cannot cast type {given_type} to {definition.type}"
        raise TrinoError(ErrorCode.INVALID_SESSION_PROPERTY, reason) from None
    if value is None:
        raise TrinoError(ErrorCode.INVALID_SESSION_PROPERTY, f"{failure}: Session property value must not be null")
    try:
        definition.check(value)
    except ValueError as error:
        raise TrinoError(ErrorCode.INVALID_SESSION_PROPERTY, str(error), statement.value.position) from None
    return done("SET SESSION", StateChanges(properties={name: property_text(value)}))


def reset_session(execution: Execution, statement: statements.ResetSession) -> Result:
    name = ".".join(part.name for part in statement.name)
    try:
        find_property(name, execution.listing.known_catalogs)
    except TrinoError as error:
        raise error.at(statement.position) from None
    return done("RESET SESSION", StateChanges(properties={name: None}))


def set_time_zone(execution: Execution, statement: statements.SetTimeZone) -> Result:
    zone = None
    if statement.zone is not None:
        constant = execution.analyzer().constant(statement.zone)
        if isinstance(constant.type, Varchar) and isinstance(constant.value, str):
            zone = canonical_zone(constant.value)
        elif constant.type == INTERVAL_DAY and isinstance(constant.value, int):
            minutes, rest = divmod(constant.value, _MILLIS_PER_MINUTE)
            if rest:
                reason = "Invalid TIME ZONE offset interval: interval contains seconds"
                raise TrinoError(ErrorCode.INVALID_LITERAL, reason)
            zone = canonical_zone(offset_zone(minutes))
        else:
            raise TrinoError(
                ErrorCode.TYPE_MISMATCH,
                "Expected expression of varchar or interval day-time type,"
                f" but '{format_expression(statement.zone)}' has {constant.type} type",
            )
    return done("SET TIME ZONE", StateChanges(properties={TIME_ZONE: zone}))


def _require_capability(execution: Execution, capability: str, statement: str) -> None:
    if capability not in execution.request.state.capabilities:
        raise TrinoError(ErrorCode.NOT_SUPPORTED, f"{statement} not supported by client")


def set_path(execution: Execution, statement: statements.SetPath) -> Result:
    _require_capability(execution, "PATH", "SET PATH")
    for element in statement.path:
        if len(element) == 2:
            execution.catalog_name(element[0].name, statement)
        elif execution.environment.catalog is None:
            reason = "Catalog must be specified for each path element when session catalog is not set"
            raise TrinoError(ErrorCode.MISSING_CATALOG_NAME, reason, statement.position)
    path = ", ".join(".".join(map(format_expression, element)) for element in statement.path)
    return done("SET PATH", StateChanges(path=path))


def set_session_authorization(execution: Execution, statement: statements.SetSessionAuthorization) -> Result:
    verb = "reset" if statement.user is None else "set"
    update_type = f"{verb.upper()} SESSION AUTHORIZATION"
    _require_capability(execution, "SESSION_AUTHORIZATION", update_type)
    if execution.transaction:
        reason = f"Can't {verb} authorization user in the middle of a transaction"
        raise TrinoError(ErrorCode.GENERIC_USER_ERROR, reason)
    if statement.user is None:
        return done(update_type, StateChanges(reset_authorization_user=True))
    identity = execution.request.identity
    if not statement.user:
        raise TrinoError(ErrorCode.GENERIC_USER_ERROR, "Authorization user cannot be null or empty")
    is_allowed = identity.may_impersonate is not None and identity.may_impersonate(statement.user)
    if identity.is_authenticated and statement.user != identity.name and not is_allowed:
        reason = f"Access Denied: User {identity.name} cannot impersonate user {statement.user}"
        raise TrinoError(ErrorCode.PERMISSION_DENIED, reason)
    return done(update_type, StateChanges(authorization_user=statement.user))


def start_transaction(execution: Execution, statement: statements.StartTransaction) -> Result:
    if not execution.request.state.supports_transactions:
        raise TrinoError(ErrorCode.INCOMPATIBLE_CLIENT, "Client does not support transactions")
    if execution.transaction:
        raise TrinoError(ErrorCode.NOT_SUPPORTED, "Nested transactions not supported")
    levels = [mode.removeprefix(_ISOLATION) for mode in statement.modes if mode.startswith(_ISOLATION)]
    for kind, count in (("isolation levels", len(levels)), ("read modes", len(statement.modes) - len(levels))):
        if count > 1:
            raise TrinoError(ErrorCode.SYNTAX_ERROR, f"Multiple transaction {kind} specified", statement.position)
    transaction = execution.transactions.begin(
        execution.request.identity, levels[0] if levels else "read uncommitted", "read only" in statement.modes
    )
    return done("START TRANSACTION", StateChanges(started_transaction_id=transaction.id))


def end_transaction(execution: Execution, statement: statements.Commit | statements.Rollback) -> Result:
    transaction_id = execution.request.state.transaction_id
    if transaction_id is None:
        raise TrinoError(ErrorCode.NOT_IN_TRANSACTION, "No transaction in progress")
    execution.transactions.end(execution.request.identity, transaction_id)
    update_type = "COMMIT" if isinstance(statement, statements.Commit) else "ROLLBACK"
    return done(update_type, StateChanges(clear_transaction=True))
