"""The one place where failures of Spark, Comet, Iceberg and S3 become Trino's errors.

Spark's own messages quote its SQL and advise on its settings, so none is passed on whole.
"""

import operator
import re
from collections.abc import Sequence

import structlog

from compat.errors import ErrorCode, TrinoError
from compat.spark.literals import ERROR_MARK

_log = structlog.get_logger()

_CONDITION = re.compile(r"[\w.$]+:\s+\[([A-Z_][A-Z_0-9]*)(?:\.([A-Z_0-9.]+))?\] (.*)", re.DOTALL)
# From `raise_error` in our SQL.
_RAISED = re.compile(rf"{ERROR_MARK}:([A-Z_]+):(.*) SQLSTATE: P0001", re.DOTALL)

_TYPE_NAMES = {"INT": "integer", "FLOAT": "real", "STRING": "varchar", "TIMESTAMP_NTZ": "timestamp"}
_JAVA_TYPE_NAMES = {"byte": "tinyint", "short": "smallint", "long": "bigint"}
_OPERATORS = {
    "+": ("addition", operator.add),
    "-": ("subtraction", operator.sub),
    "*": ("multiplication", operator.mul),
}

_OUT_OF_RANGE = ErrorCode.NUMERIC_VALUE_OUT_OF_RANGE
_BAD_ARGUMENT = ErrorCode.INVALID_FUNCTION_ARGUMENT
_DIVISION_BY_ZERO = (ErrorCode.DIVISION_BY_ZERO, "Division by zero")
_NO_MEMORY = (ErrorCode.EXCEEDED_LOCAL_MEMORY_LIMIT, "Query exceeded the memory that is available to it")
_STOPPED = (ErrorCode.GENERIC_INTERNAL_ERROR, "Spark stopped while running the query; run it again")
_TOO_COMPLEX = (ErrorCode.NOT_SUPPORTED, "A statement this deeply nested is not supported")
_DENIED_BY_STORAGE = (ErrorCode.PERMISSION_DENIED, "Access Denied: The storage refused access to the table's files")
_CONFLICT = (ErrorCode.TRANSACTION_CONFLICT, "Failed to commit: the table was changed by a conflicting write")
_MISSING_FILE = (ErrorCode.ICEBERG_FILESYSTEM_ERROR, "A file of the table does not exist")
_MULTIPLE_ROWS = (ErrorCode.SUBQUERY_MULTIPLE_ROWS, "Scalar sub-query has returned multiple rows")
_SUBQUERY = (ErrorCode.NOT_SUPPORTED, "Given correlated subquery is not supported")

# By Spark's error condition, where the reason needs nothing from the message.
_CONDITIONS: dict[str, tuple[ErrorCode, str]] = {
    "DIVIDE_BY_ZERO": _DIVISION_BY_ZERO,
    "REMAINDER_BY_ZERO": _DIVISION_BY_ZERO,
    "INTERVAL_DIVIDED_BY_ZERO": _DIVISION_BY_ZERO,
    "NUMERIC_VALUE_OUT_OF_RANGE": (_OUT_OF_RANGE, "Decimal overflow"),
    "NUMERIC_OUT_OF_SUPPORTED_RANGE": (_OUT_OF_RANGE, "Decimal overflow"),
    "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION": (_OUT_OF_RANGE, "Decimal overflow"),
    "CAST_OVERFLOW_IN_TABLE_INSERT": (_OUT_OF_RANGE, "Value is out of range for the column's type"),
    "INTERVAL_ARITHMETIC_OVERFLOW": (_OUT_OF_RANGE, "Interval overflow"),
    "DATETIME_OVERFLOW": (_OUT_OF_RANGE, "Date or time is out of range"),
    "DATETIME_FIELD_OUT_OF_BOUNDS": (_BAD_ARGUMENT, "A field of the date or time is out of range"),
    "INVALID_FRACTION_OF_SECOND": (_BAD_ARGUMENT, "A field of the date or time is out of range"),
    "CANNOT_PARSE_TIMESTAMP": (_BAD_ARGUMENT, "Invalid format of date or time"),
    "INVALID_TIMEZONE": (ErrorCode.NOT_SUPPORTED, "Time zone not supported"),
    "SCALAR_SUBQUERY_TOO_MANY_ROWS": _MULTIPLE_ROWS,
    "INVALID_INDEX_OF_ZERO": (_BAD_ARGUMENT, "SQL array indices start at 1"),
    "NULL_MAP_KEY": (_BAD_ARGUMENT, "map key cannot be null"),
    "MAP_KEY_VALUE_DIFF_SIZES": (_BAD_ARGUMENT, "Key and value arrays must be the same length"),
    "COLLECTION_SIZE_LIMIT_EXCEEDED": (_BAD_ARGUMENT, "The resulting array is too large"),
    "INVALID_PARAMETER_VALUE": (_BAD_ARGUMENT, "Invalid argument to a function"),
    "MALFORMED_CHARACTER_CODING": (_BAD_ARGUMENT, "Invalid character encoding"),
    "INVALID_UTF8_STRING": (_BAD_ARGUMENT, "Invalid UTF-8 encoding"),
    "CONVERSION_INVALID_INPUT": (_BAD_ARGUMENT, "Invalid input for the encoding"),
    "CANNOT_DECODE_URL": (_BAD_ARGUMENT, "Invalid escape sequence in URL"),
    "INVALID_FORMAT": (_BAD_ARGUMENT, "Invalid format"),
    "NOT_NULL_ASSERT_VIOLATION": (ErrorCode.CONSTRAINT_VIOLATION, "NULL value not allowed for NOT NULL column"),
    "MERGE_CARDINALITY_VIOLATION": (
        ErrorCode.MERGE_TARGET_ROW_MULTIPLE_MATCHES,
        "One MERGE target table row matched more than one source row",
    ),
    "RECURSION_LEVEL_LIMIT_EXCEEDED": (ErrorCode.NOT_SUPPORTED, "Recursion depth limit exceeded"),
    "RECURSION_ROW_LIMIT_EXCEEDED": (ErrorCode.NOT_SUPPORTED, "Recursion row limit exceeded"),
    "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY": _SUBQUERY,
    "FAILED_TO_PARSE_TOO_COMPLEX": _TOO_COMPLEX,
    "UNABLE_TO_ACQUIRE_MEMORY": _NO_MEMORY,
    "TABLE_OR_VIEW_NOT_FOUND": (ErrorCode.TABLE_NOT_FOUND, "The table no longer exists"),
}
# Conditions by which Spark refuses a shape of query. Its name for the shape goes into the message.
_REFUSALS = (
    *("UNSUPPORTED_", "INVALID_NON_DETERMINISTIC_EXPRESSIONS", "DISTINCT_WINDOW_FUNCTION_UNSUPPORTED"),
    *("INVALID_RECURSIVE_", "GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", "EXPRESSION_TYPE_IS_NOT_ORDERABLE"),
    *("AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION", "GROUPING_SIZE_LIMIT_EXCEEDED"),
    "INVALID_LATERAL_JOIN_TYPE",
)

# For failures without a condition: by the start of `class: message`.
_NATIVE = r"org\.apache\.comet\.[\w.]+: .*"
_ICEBERG = r"org\.apache\.iceberg\.exceptions\."
_PATTERNS: list[tuple[str, tuple[ErrorCode, str]]] = [
    (r"java\.lang\.ArithmeticException: (/ by|Division by|BigInteger divide by) zero", _DIVISION_BY_ZERO),
    (r"java\.lang\.ArithmeticException: .*[Oo]verflow", (_OUT_OF_RANGE, "Numeric overflow")),
    (r"java\.util\.regex\.PatternSyntaxException", (_BAD_ARGUMENT, "Invalid regular expression")),
    (r"java\.util\.\w*Format\w*Exception", (_BAD_ARGUMENT, "Invalid format string")),
    (r"java\.time\.(DateTime|format\.DateTimeParse)Exception", (_BAD_ARGUMENT, "Invalid date or time")),
    # Spark overlooks a UDF whose argument has a lambda that uses the variable of another.
    (
        r"[\w.]+: \[INTERNAL_ERROR\] Cannot evaluate expression: python_",
        (ErrorCode.NOT_SUPPORTED, "Applying this function to the result of nested lambdas is not supported"),
    ),
    (r"[\w.]+InvalidProtocolBufferException: .*too many levels", (ErrorCode.STACK_OVERFLOW, "Too deep for Comet")),
    (r"java\.lang\.IllegalStateException: (Cannot call methods on a stopped )?SparkContext", _STOPPED),
    (r"org\.apache\.spark\.SparkException: Job \d+ cancelled because SparkContext was shut down", _STOPPED),
    (r"java\.lang\.StackOverflowError", _TOO_COMPLEX),
    (r"java\.lang\.OutOfMemoryError|[\w.]+OutOfMemory(Error|Exception)", _NO_MEMORY),
    (r"[\w.]+\.OversizedAllocationException", _NO_MEMORY),
    (r"org\.apache\.spark\.SparkException: (Not enough memory to|Cannot broadcast|.*maxResultSize)", _NO_MEMORY),
    (_NATIVE + r"(Resources exhausted|Additional allocation failed|[Ff]ailed to (acquire|allocate))", _NO_MEMORY),
    (_NATIVE + r"Divide by zero", _DIVISION_BY_ZERO),
    (_NATIVE + r"map key must be unique", (_BAD_ARGUMENT, "Duplicate map keys are not allowed")),
    (_NATIVE + r'(map key cannot be null|non-nullable StructArray field "key")', _CONDITIONS["NULL_MAP_KEY"]),
    (r"[\w.]+: .*The key array and value array of MapData must", _CONDITIONS["MAP_KEY_VALUE_DIFF_SIZES"]),
    (_NATIVE + r"(Arithmetic overflow|Overflow happened|ARITHMETIC_OVERFLOW)", (_OUT_OF_RANGE, "Numeric overflow")),
    (_NATIVE + r"(AccessDenied|ExpiredToken|InvalidAccessKeyId|PermissionDenied)", _DENIED_BY_STORAGE),
    (r"software\.amazon\.awssdk\..*(Status Code: 403|token has expired)", _DENIED_BY_STORAGE),
    (r"com\.azure\..*Status code 40[13]", _DENIED_BY_STORAGE),
    (r"com\.google\.api\..*: 40[13] ", _DENIED_BY_STORAGE),
    (_NATIVE + r"(NotFound|No such file)", _MISSING_FILE),
    (rf"{_ICEBERG}NotFoundException|java\.io\.FileNotFoundException|[\w.]+NoSuchKeyException", _MISSING_FILE),
    (r"[\w.]+: .*No space left on device", (ErrorCode.GENERIC_INSUFFICIENT_RESOURCES, "The server's disk is full")),
    (
        r"software\.amazon\.awssdk\.|com\.azure\.|com\.google\.cloud\.",
        (ErrorCode.ICEBERG_FILESYSTEM_ERROR, "The table's storage cannot be reached"),
    ),
    (
        _ICEBERG + r"(Forbidden|NotAuthorized)Exception",
        (ErrorCode.PERMISSION_DENIED, "Access Denied: The catalog refused the request"),
    ),
    (
        r"java\.lang\.IllegalArgumentException: Cannot (convert|translate) Spark (filter|expression)",
        (ErrorCode.NOT_SUPPORTED, "In optimize, a WHERE that does more than compare columns is not supported"),
    ),
    (
        r"java\.lang\.\w+Exception: (Unsupported logical type: TIME_MICROS|class .*\.TimeMicroVector)",
        (ErrorCode.NOT_SUPPORTED, "Reading a time column that another engine wrote is not supported"),
    ),
    (_ICEBERG + r"CommitFailedException", _CONFLICT),
    (_ICEBERG + r"ValidationException: (Found (new )?conflicting|Cannot commit|Missing required files)", _CONFLICT),
    (
        _ICEBERG + r"CommitStateUnknownException",
        (ErrorCode.ICEBERG_COMMIT_ERROR, "The catalog did not say whether the write was committed; check the table"),
    ),
    (
        _ICEBERG + r"(REST|ServiceFailure|ServiceUnavailable|BadRequest)Exception",
        (ErrorCode.ICEBERG_CATALOG_ERROR, "The catalog failed to answer the request"),
    ),
]


def translate(causes: Sequence[str]) -> TrinoError:
    """`causes` are a Java exception and its causes, outermost first, each as `class: message`."""
    # The innermost says most. A wrapper's message repeats it, along with any of the user's text that it quotes.
    for cause in reversed(causes):
        if error := _recognise(cause):
            _log.debug("spark_failure", causes=causes)
            return error
    _log.error("spark_failure", causes=[_without_sql(cause) for cause in causes])
    return TrinoError(ErrorCode.GENERIC_INTERNAL_ERROR, "The query failed in Spark; the server's log has the reason")


def spark_lost(error: Exception) -> TrinoError:
    _log.error("spark_lost", reason=repr(error)[:2000])
    return TrinoError(*_STOPPED)


def _without_sql(cause: str) -> str:
    """Spark appends the statement or its plan on further lines. A Python traceback ends with its reason."""
    lines = cause.replace(": \n", ": ", 1).strip().splitlines()
    return (lines[-1] if "PythonException" in lines[0] else lines[0])[:2000]


def _recognise(cause: str) -> TrinoError | None:
    if (found := _CONDITION.match(cause)) and (error := _from_condition(*found.groups(""))):
        return error
    return next((TrinoError(*error) for pattern, error in _PATTERNS if re.match(pattern, cause, re.DOTALL)), None)


def _from_condition(condition: str, detail: str, message: str) -> TrinoError | None:
    if condition in _CONDITIONS:
        return TrinoError(*_CONDITIONS[condition])
    if condition.startswith(_REFUSALS):
        shape = (detail or condition).removeprefix("UNSUPPORTED_").replace("_", " ").lower()
        return TrinoError(ErrorCode.NOT_SUPPORTED, f"This form of query is not supported: {shape}")
    match condition:
        case "USER_RAISED_EXCEPTION" if raised := _RAISED.match(message):
            return TrinoError(ErrorCode.__members__.get(raised[1], ErrorCode.GENERIC_USER_ERROR), raised[2])
        case "ARITHMETIC_OVERFLOW" | "BINARY_ARITHMETIC_OVERFLOW":
            return TrinoError(_OUT_OF_RANGE, _describe_overflow(message))
        case "CAST_OVERFLOW" if cast := _parse_cast(message):
            value, target = cast
            return TrinoError(
                _OUT_OF_RANGE, f"Out of range for {target}: {re.sub(r'(?<=[0-9])(BD|[LSYD])$', '', value)}"
            )
        case "CAST_INVALID_INPUT" if cast := _parse_cast(message):
            return TrinoError(ErrorCode.INVALID_CAST_ARGUMENT, f"Cannot cast {cast[0]} to {cast[1]}")
        case "INVALID_ARRAY_INDEX" | "INVALID_ARRAY_INDEX_IN_ELEMENT_AT":
            return TrinoError(
                _BAD_ARGUMENT, _describe_subscript(message, first=int(condition != "INVALID_ARRAY_INDEX"))
            )
        case "DUPLICATED_MAP_KEY" if key := re.match(r"Duplicate map key (.*?) was found", message, re.DOTALL):
            return TrinoError(_BAD_ARGUMENT, f"Duplicate map keys ({key[1]}) are not allowed")
    return None


def _parse_cast(message: str) -> tuple[str, str] | None:
    """The value, as a literal, and Trino's name for the type that it was cast to."""
    cast = re.match(r'The value (.*?) of the type "[^"]+" cannot be cast to "([^"]+)"', message, re.DOTALL)
    return (cast[1], _TYPE_NAMES.get(cast[2], cast[2].lower())) if cast else None


def _describe_overflow(message: str) -> str:
    if operation := re.match(r"(-?\d+)[SY] ([-+*]) (-?\d+)[SY] caused overflow", message):
        left, symbol, right = operation.groups()
        noun, apply = _OPERATORS[symbol]
        # Spark writes both kinds of operand as smallint.
        name = "tinyint" if -(2**15) <= apply(int(left), int(right)) < 2**15 else "smallint"
        return f"{name} {noun} overflow: {left} {symbol} {right}"
    if kind := re.match(r"(byte|short|integer|long) overflow", message):
        return f"{_JAVA_TYPE_NAMES.get(kind[1], kind[1])} overflow"
    return "Decimal overflow" if "decimal" in message.partition(".")[0].lower() else "Numeric overflow"


def _describe_subscript(message: str, first: int) -> str:
    found = re.match(r"The index (-?\d+) is out of bounds\. The array has (\d+) elements", message)
    if not found:
        return "Array subscript is out of bounds"
    subscript = int(found[1]) - first + 1
    if subscript < 0:
        return f"Array subscript is negative: {subscript}"
    return f"Array subscript must be less than or equal to array length: {subscript} > {found[2]}"
