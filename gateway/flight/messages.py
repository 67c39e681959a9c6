"""The protobuf messages of Flight SQL, declared by the specification's field numbers. Unused fields are left out."""

from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from compat.errors import ErrorCode, TrinoError, not_supported

# Its fields are known only from the table below.
Message = Any

_PACKAGE = "arrow.flight.protocol.sql"
_HANDLE = "1 bytes prepared_statement_handle"
_STATEMENT = "1 string query, 2 bytes transaction_id"
_SCHEMAS = "1 string catalog, 2 string db_schema_filter_pattern"
# A `*` marks a repeated field. On the wire an enum is an int32, and a map is a list of entries.
_DECLARATIONS = {
    "CommandStatementQuery": _STATEMENT,
    "CommandStatementUpdate": _STATEMENT,
    "CommandPreparedStatementQuery": _HANDLE,
    "CommandPreparedStatementUpdate": _HANDLE,
    "CommandStatementIngest": "1 TableDefinitionOptions table_definition_options, 2 string table, 3 string schema,"
    " 4 string catalog, 5 bool temporary, 6 bytes transaction_id, 1000 *OptionsEntry options",
    "TableDefinitionOptions": "1 int32 if_not_exist, 2 int32 if_exists",
    "OptionsEntry": "1 string key",
    "TicketStatementQuery": "1 bytes statement_handle",
    "DoPutUpdateResult": "1 int64 record_count",
    "DoPutPreparedStatementResult": _HANDLE,
    "ActionCreatePreparedStatementRequest": _STATEMENT,
    "ActionCreatePreparedStatementResult": f"{_HANDLE}, 2 bytes dataset_schema, 3 bytes parameter_schema,"
    " 4 bool is_update",
    "ActionCancelQueryRequest": "1 FlightInfo info",
    "ActionCancelQueryResult": "1 int32 result",
    "CommandGetSqlInfo": "1 *uint32 info",
    "CommandGetXdbcTypeInfo": "1 int32 data_type",
    "CommandGetCatalogs": "",
    "CommandGetDbSchemas": _SCHEMAS,
    "CommandGetTables": f"{_SCHEMAS}, 3 string table_name_filter_pattern, 4 *string table_types, 5 bool include_schema",
    "CommandGetTableTypes": "",
    "CommandGetPrimaryKeys": "",
    "CommandGetExportedKeys": "",
    "CommandGetImportedKeys": "",
    "CommandGetCrossReference": "",
    # Those of Flight itself, which travel without their names.
    "CancelFlightInfoRequest": "1 FlightInfo info",
    "CancelFlightInfoResult": "1 int32 status",
    "FlightInfo": "3 *FlightEndpoint endpoint",
    "FlightEndpoint": "1 Ticket ticket",
    "Ticket": "1 bytes ticket",
    "SessionOptions": "1 *SessionOptionsEntry session_options",
    "SessionOptionsEntry": "1 string key, 2 SessionOptionValue value",
    "SessionOptionValue": "1 string string_value",
    "CloseSessionResult": "1 int32 status",
    # Our own handles. Neither gives any right, so neither is signed.
    "PreparedHandle": "1 string query, 2 bytes arguments",
    "ResultHandle": "1 string query_id, 2 uint32 page",
}


def _declare() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="FlightSql.proto", package=_PACKAGE, syntax="proto3")
    for name, declarations in _DECLARATIONS.items():
        message = file.message_type.add(name=name)
        for number, kind, label in map(str.split, filter(None, declarations.split(","))):
            added = message.field.add(name=label, number=int(number))
            if kind.startswith("*"):
                added.label = field.LABEL_REPEATED
            else:
                # Makes it `optional`, so that an empty value can be told from none.
                added.proto3_optional, added.oneof_index = True, len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{label}")
            if (kind := kind.removeprefix("*")) in _DECLARATIONS:
                added.type, added.type_name = field.TYPE_MESSAGE, f".{_PACKAGE}.{kind}"
            else:
                added.type = field.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _declare()


def name_of(message: Message) -> str:
    return str(message.DESCRIPTOR.name)


def encode(name: str, **fields: object) -> bytes:
    return bytes(_CLASSES[f"{_PACKAGE}.{name}"](**fields).SerializeToString())


def decode(name: str, data: bytes) -> Message:
    return _parsed(_CLASSES[f"{_PACKAGE}.{name}"], data)


def pack(name: str, **fields: object) -> bytes:
    """Together with its name."""
    packed = any_pb2.Any(type_url=f"type.googleapis.com/{_PACKAGE}.{name}", value=encode(name, **fields))
    return packed.SerializeToString()


def unpack(data: bytes) -> Message:
    packed = _parsed(any_pb2.Any, data)
    if packed.TypeName() not in _CLASSES:
        raise not_supported(f"The Flight message '{packed.TypeName()[:100]}'")
    return _parsed(_CLASSES[packed.TypeName()], packed.value)


def unexpected(message: Message) -> TrinoError:
    return not_supported(f"{name_of(message)} in this call")


def _parsed(kind: Any, data: bytes) -> Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise TrinoError(ErrorCode.GENERIC_USER_ERROR, "The call does not hold a valid Flight SQL message") from None
