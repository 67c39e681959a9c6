"""Flight's calls, and the Flight SQL commands that each takes."""

from collections.abc import Iterator
from typing import Any, Literal

import pyarrow as pa
from pyarrow import flight
from pyarrow.flight import ServerCallContext

from compat.errors import ErrorCode, TrinoError, not_supported
from compat.syntax.text import quote_identifier
from engine.binding.kinds import Arguments, Ingestion
from engine.request import StateChanges
from gateway.configuration import Settings
from gateway.flight.columns import parameter_schema, result_schema
from gateway.flight.entrance import MIDDLEWARE, Call, Entrance, OpenHandshake
from gateway.flight.failures import as_status
from gateway.flight.messages import Message, decode, encode, name_of, pack, unexpected, unpack
from gateway.flight.metadata import Metadata, metadata_schema
from gateway.flight.statements import Statements, outline_of
from gateway.flight.uploads import Upload, broken_stream

# A query's arguments travel in its handle, which the client must be able to receive.
_MOST_ARGUMENT_BYTES = 2 * 2**20
_CANCELLED, _NOT_CANCELLABLE, _CLOSED = 1, 3, 1
_MAY_CREATE = {1: True, 2: False}
_IF_EXISTS: dict[int, Literal["fail", "append", "replace"]] = {1: "fail", 2: "append", 3: "replace"}


class FlightSqlServer(flight.FlightServerBase):  # type: ignore[misc]
    """Listens once it is made. It keeps nothing between calls: handles and cookies hold all that a client has set."""

    def __init__(self, settings: Settings, entrance: Entrance, statements: Statements, **listening: Any) -> None:
        self._settings = settings
        self._entrance = entrance
        self._statements = statements
        self._actions = {
            "CreatePreparedStatement": self._prepare,
            "ClosePreparedStatement": lambda call, body: [],
            "CancelFlightInfo": self._cancel_flight_info,
            "CancelQuery": self._cancel_query,
            "SetSessionOptions": _set_session_options,
            "GetSessionOptions": _get_session_options,
            "CloseSession": _close_session,
        }
        super().__init__(auth_handler=OpenHandshake(), middleware={MIDDLEWARE: entrance}, **listening)

    def get_flight_info(self, context: ServerCallContext, descriptor: flight.FlightDescriptor) -> flight.FlightInfo:
        with as_status():
            call, command = self._entrance.admit(context), _command(descriptor)
            if statement := self._statement(command):
                query, page = self._statements.begin(call, *statement)
                schema = result_schema(outline_of(page).columns)
                handle = encode("ResultHandle", query_id=query.id, page=page.number)
                ticket = pack("TicketStatementQuery", statement_handle=handle)
            else:
                schema, ticket = metadata_schema(command), descriptor.command
            return flight.FlightInfo(schema, descriptor, [flight.FlightEndpoint(ticket, [])], ordered=True)

    def get_schema(self, context: ServerCallContext, descriptor: flight.FlightDescriptor) -> flight.SchemaResult:
        try:
            with as_status():
                call, command = self._entrance.admit(context), _command(descriptor)
                if statement := self._statement(command):
                    return flight.SchemaResult(result_schema(self._statements.describe(call, statement[0]).columns))
                return flight.SchemaResult(metadata_schema(command))
        except flight.FlightError as error:
            # In this one call, pyarrow sends the client a traceback even for its own errors.
            error.__traceback__ = None
            raise

    def do_get(self, context: ServerCallContext, ticket: flight.Ticket) -> flight.FlightDataStream:
        with as_status():
            call, command = self._entrance.admit(context), unpack(ticket.ticket)
            if name_of(command) != "TicketStatementQuery":
                return flight.RecordBatchStream(Metadata(self._statements, call, command).answer())
            handle = decode("ResultHandle", command.statement_handle)
            query, page = self._statements.resume(call, handle.query_id, handle.page)
            batches = self._statements.read(call, query, page)
            return flight.GeneratorStream(result_schema(outline_of(page).columns), _with_status(batches))

    def do_put(
        self,
        context: ServerCallContext,
        descriptor: flight.FlightDescriptor,
        reader: flight.MetadataRecordBatchReader,
        writer: flight.FlightMetadataWriter,
    ) -> None:
        with as_status():
            call, command = self._entrance.admit(context), _command(descriptor)
            if name_of(command) == "CommandPreparedStatementQuery":
                answer = _bind(call, command, Upload(reader, self._settings))
            else:
                answer = encode("DoPutUpdateResult", record_count=self._update(call, command, reader) or 0)
            writer.write(pa.py_buffer(answer))

    def do_action(self, context: ServerCallContext, action: flight.Action) -> list[bytes]:
        with as_status():
            call = self._entrance.admit(context)
            if action.type not in self._actions:
                raise not_supported(f"The action '{action.type}'")
            return self._actions[action.type](call, action.body.to_pybytes())

    def list_actions(self, context: ServerCallContext) -> list[tuple[str, str]]:
        with as_status():
            self._entrance.admit(context)
            return [(name, "") for name in self._actions]

    def list_flights(self, context: ServerCallContext, criteria: bytes) -> list[flight.FlightInfo]:
        with as_status():
            self._entrance.admit(context)
            return []

    def do_exchange(self, context: ServerCallContext, descriptor: object, reader: object, writer: object) -> None:
        with as_status():
            self._entrance.admit(context)
            raise not_supported("DoExchange")

    def _statement(self, command: Message) -> tuple[str, Arguments | None] | None:
        """The text and arguments of a command that is a query."""
        if name_of(command) == "CommandStatementQuery":
            return _text(command), None
        return self._prepared(command) if name_of(command) == "CommandPreparedStatementQuery" else None

    def _prepared(self, command: Message) -> tuple[str, Arguments | None]:
        handle = decode("PreparedHandle", command.prepared_statement_handle)
        if not handle.arguments:
            return handle.query, None
        try:
            return handle.query, self._statements.arguments(pa.ipc.open_stream(handle.arguments).read_all())
        except (pa.ArrowException, OSError):
            raise broken_stream() from None

    def _update(self, call: Call, command: Message, reader: flight.MetadataRecordBatchReader) -> int | None:
        match name_of(command):
            case "CommandStatementUpdate":
                return self._statements.complete(call, _text(command), None)
            case "CommandPreparedStatementUpdate":
                (sql, bound), upload = self._prepared(command), Upload(reader, self._settings)
                if not upload.rows.schema.names:
                    return self._statements.complete(call, sql, bound)
                return self._statements.complete(call, sql, Arguments(upload.rows), upload)
            case "CommandStatementIngest":
                upload = Upload(reader, self._settings)
                ingestion = _ingestion(command, upload)
                shown = f"INSERT INTO {'.'.join(map(quote_identifier, ingestion.table))} TABLE flight_upload"
                return self._statements.complete(call, shown, ingestion, upload)
        raise unexpected(command)

    def _prepare(self, call: Call, body: bytes) -> list[bytes]:
        sql = _text(_expect("ActionCreatePreparedStatementRequest", body))
        description = self._statements.describe(call, sql)
        result = pack(
            "ActionCreatePreparedStatementResult",
            prepared_statement_handle=encode("PreparedHandle", query=sql),
            dataset_schema=result_schema(description.columns).serialize().to_pybytes(),
            parameter_schema=parameter_schema(description.parameters).serialize().to_pybytes(),
            is_update=not description.gives_rows,
        )
        return [result]

    def _cancel_flight_info(self, call: Call, body: bytes) -> list[bytes]:
        status = self._cancel(call, decode("CancelFlightInfoRequest", body).info)
        return [encode("CancelFlightInfoResult", status=status)]

    def _cancel_query(self, call: Call, body: bytes) -> list[bytes]:
        status = self._cancel(call, _expect("ActionCancelQueryRequest", body).info)
        return [pack("ActionCancelQueryResult", result=status)]

    def _cancel(self, call: Call, info: Message) -> int:
        ticket = unpack(info.endpoint[0].ticket.ticket) if info.endpoint else None
        if ticket is None or name_of(ticket) != "TicketStatementQuery":
            return _NOT_CANCELLABLE
        is_cancelled = self._statements.cancel(call, decode("ResultHandle", ticket.statement_handle).query_id)
        return _CANCELLED if is_cancelled else _NOT_CANCELLABLE


def _with_status(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with as_status():
        yield from batches


def _command(descriptor: flight.FlightDescriptor) -> Message:
    if descriptor.command is None:
        raise not_supported("A Flight descriptor that is not a Flight SQL command")
    return unpack(descriptor.command)


def _expect(name: str, body: bytes) -> Message:
    if name_of(message := unpack(body)) != name:
        raise unexpected(message)
    return message


def _text(command: Message) -> str:
    _refuse_transaction(command)
    return str(command.query)


def _refuse_transaction(command: Message) -> None:
    if command.transaction_id:
        raise not_supported("Over Flight SQL, a transaction")


def _bind(call: Call, command: Message, upload: Upload) -> bytes:
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, upload.rows.schema) as writer:
        for batch in upload.batches(call.context):
            # Before the writer follows its offsets.
            try:
                batch.validate(full=True)
            except pa.ArrowException:
                raise broken_stream() from None
            writer.write_batch(batch)
            if stream.tell() > _MOST_ARGUMENT_BYTES:
                raise TrinoError(ErrorCode.QUERY_TEXT_TOO_LARGE, f"Parameters exceed {_MOST_ARGUMENT_BYTES} bytes")
    sql = decode("PreparedHandle", command.prepared_statement_handle).query
    arguments = stream.getvalue().to_pybytes() if upload.rows.schema.names else b""
    handle = encode("PreparedHandle", query=sql, arguments=arguments)
    return encode("DoPutPreparedStatementResult", prepared_statement_handle=handle)


def _ingestion(command: Message, upload: Upload) -> Ingestion:
    _refuse_transaction(command)
    if command.temporary:
        raise not_supported("A temporary table")
    if command.options:
        raise not_supported(f"The ingest option '{command.options[0].key}'")
    options = command.table_definition_options
    if not command.table or options.if_not_exist not in _MAY_CREATE or options.if_exists not in _IF_EXISTS:
        reason = "An ingest must name its table, and say what to do if that exists and if it does not"
        raise TrinoError(ErrorCode.INVALID_ARGUMENTS, reason)
    if command.catalog and not command.schema:
        raise TrinoError(ErrorCode.MISSING_SCHEMA_NAME, "An ingest that names a catalog must name a schema")
    table = tuple(filter(None, (command.catalog, command.schema, command.table)))
    return Ingestion(upload.rows, table, _MAY_CREATE[options.if_not_exist], _IF_EXISTS[options.if_exists])


def _set_session_options(call: Call, body: bytes) -> list[bytes]:
    options = {entry.key: entry.value.string_value for entry in decode("SessionOptions", body).session_options}
    for name, value in options.items():
        if name not in ("catalog", "schema") or not value:
            raise not_supported(f"A session option other than the name of a catalog or a schema ('{name}')")
    changes = StateChanges(options.get("catalog"), options.get("schema"))
    if call.session.state.catalog:
        call.session.change(changes)
    else:
        # JDBC sends this before it has had a cookie. A client that drops it will be told that it has no catalog.
        call.session.keep(changes)
    return [b""]


def _get_session_options(call: Call, body: bytes) -> list[bytes]:
    options = {"catalog": call.session.state.catalog, "schema": call.session.state.schema}
    entries = [{"key": name, "value": {"string_value": value}} for name, value in options.items() if value]
    return [encode("SessionOptions", session_options=entries)]


def _close_session(call: Call, body: bytes) -> list[bytes]:
    call.session.forget()
    return [encode("CloseSessionResult", status=_CLOSED)]
