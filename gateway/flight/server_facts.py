"""The answer to GetSqlInfo: what the server is, and what its SQL is like."""

from collections.abc import Sequence
from importlib.metadata import version

import pyarrow as pa

from compat.limits import MAX_STATEMENT_CHARACTERS
from compat.syntax.reserved import RESERVED_WORDS

_KINDS = {
    "string_value": pa.string(),
    "bool_value": pa.bool_(),
    "bigint_value": pa.int64(),
    "int32_bitmask": pa.int32(),
    "string_list": pa.list_(pa.string()),
    "int32_to_int32_list_map": pa.map_(pa.int32(), pa.list_(pa.int32())),
}
_VALUE = pa.dense_union([pa.field(*kind) for kind in _KINDS.items()])
SCHEMA = pa.schema([pa.field("info_name", pa.uint32(), nullable=False), pa.field("value", _VALUE, nullable=False)])

# By the specification's numbers, for each kind of value in turn.
_FACTS: tuple[dict[int, object], ...] = (
    {
        0: "Floegate",
        1: version("floegate"),
        2: pa.__version__,
        504: '"',  # The quote of identifiers.
        513: "\\",  # The escape in patterns.
        514: "",  # Further characters of names.
        529: "schema",
        530: "procedure",
        531: "catalog",
    },
    {
        **dict.fromkeys((4, 9, 10), True),  # SQL, cancelling, bulk ingest.
        **dict.fromkeys((3, 5, 11), False),  # Read only, Substrait, ingest in transactions.
        **dict.fromkeys((501, 502), True),  # Creating schemas and tables.
        **dict.fromkeys((515, 516, 518, 520, 521), True),  # Aliases, NULL in sums, and ORDER BY of anything.
        **dict.fromkeys((523, 524, 532, 539, 572), True),  # ESCAPE, NOT NULL, catalog first, correlation, batches.
        **dict.fromkeys((506, 519, 527, 536, 537, 556), False),
        **dict.fromkeys((563, 565, 566, 573, 574, 575, 576), False),  # Transactions and their kin.
    },
    {
        # No limit is 0.
        **dict.fromkeys((*range(541, 556), *range(558, 562)), 0),
        557: MAX_STATEMENT_CHARACTERS,
    },
    {
        8: 0,  # No transactions.
        **dict.fromkeys((503, 505), 3),  # Names are kept in lower case, even in quotes.
        507: 3,  # NULLs sort last.
        522: 0b11,  # GROUP BY.
        525: 0b011,  # ODBC's minimum and core grammars.
        526: 0b001,  # Entry-level SQL-92.
        528: 0b110,  # Outer joins.
        **dict.fromkeys((533, 534), 0b101),  # Schemas and catalogs in calls and in privileges.
        535: 0,  # No cursors.
        538: 0b1111,  # Subqueries.
        540: 0b11,  # UNION and UNION ALL.
        **dict.fromkeys((562, 564), 0),
        567: 0b10,  # Results go forward only.
    },
    {508: sorted(RESERVED_WORDS), **{number: [] for number in range(509, 513)}},  # No JDBC function escapes.
    {517: []},
)


def facts(wanted: Sequence[int]) -> pa.Table:
    """All of them, if none is named."""
    chosen = [{number: fact for number, fact in group.items() if not wanted or number in wanted} for group in _FACTS]
    places = [(number, kind, offset) for kind, group in enumerate(chosen) for offset, number in enumerate(group)]
    numbers, kinds, offsets = zip(*sorted(places), strict=True) if places else ((), (), ())
    children = [pa.array(list(group.values()), type_) for group, type_ in zip(chosen, _KINDS.values(), strict=True)]
    values = pa.UnionArray.from_dense(pa.array(kinds, pa.int8()), pa.array(offsets, pa.int32()), children, list(_KINDS))
    return pa.table([pa.array(numbers, pa.uint32()), values], schema=SCHEMA)
