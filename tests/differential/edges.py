"""The table of edge values, and the columns and literals that stand for each kind of value."""

from compat.functions.patterns import parse_signature

ROWS = 24


def kind(text):
    """A type without its lengths and precisions, such as `array(decimal)`."""
    return parse_signature(f"-> {text}").result


def _typed(name, values):
    return [f"{name}{' ' * (name != 'X')}'{value}'" for value in values.split("|")]


def _texts(*values):
    return ["'" + value.replace("'", "''") + "'" for value in values]


def _cast(name, values):
    return [f"CAST({value} AS {name})" for value in values]


_FLOATS = "0.0|-0.0|NaN|Infinity|-Infinity|1|-1|0.5|-0.5|2.5|-1.5|0.1|100|1e7|0.001|123456.789|127.5|2147483648"
_MOMENTS = (
    "1970-01-01 00:00:00|1969-12-31 23:59:59.999999|1965-06-15 12:30:45.1235|2024-02-29 23:59:59.9995"
    "|2024-03-10 02:30:00|2024-03-10 07:00:00|2024-11-03 01:30:00|2024-11-03 05:30:00|2024-11-03 06:30:00"
    "|2023-03-26 02:30:00|2023-10-29 00:30:00|2023-10-29 02:30:00|2018-11-04 00:00:00|2021-01-03 13:05:09.5"
    "|2020-01-31 08:00:00.123456|1999-12-31 23:59:59.5|2100-02-28 12:00:00|1920-07-01 00:00:01"
)
_ZONES = ["UTC", "America/New_York", "Europe/Berlin", "Asia/Kathmandu", "America/Sao_Paulo", "+05:30", "-11:00"]
_JSON = _texts(
    *("null", "1", "-0.0", "1.50", "1e2", "true", '"a"', '"é\\n"', '"12"', "[]", "{}", "[1, 2, null]"),
    *('[true, "a", 1.5, [2], {"a": 1}]', '{"b": [1, {"c": "x"}], "a": null}', '{"a": {"b": 2}, "a b": "c"}'),
    *("12345678901234567890", '{"a": 1, "b": 2}', '["a", "b"]'),
)

# Iceberg's type for each pool of values, and the values.
_STORED = {
    "flag": ("boolean", ["true", "false"]),
    "few": ("bigint", _typed("BIGINT", "0|1|1|2|2|3|4|-1|-2|7")),
    "byte": ("integer", ["0", "1", "-1", "2", "5", "-7", "64", "127", "-128"]),
    "short": ("integer", ["0", "1", "-1", "3", "155", "-129", "32767", "-32768"]),
    "whole": ("integer", ["0", "1", "-1", "2", "15", "-25", "1000", "65536", "2147483647", "-2147483648"]),
    "long": (
        "bigint",
        _typed("BIGINT", f"0|1|-1|2|10|-35|999999|2147483648|1700000000|{2**53 + 1}|{2**63 - 1}|{-(2**63)}"),
    ),
    "single": ("real", _typed("REAL", f"{_FLOATS}|3.4028235e38|1.4e-45|16777216")),
    "wide": (
        "double",
        _typed("DOUBLE", f"{_FLOATS}|1.7976931348623157e308|4.9e-324|9.223372036854776e18|0.49999999999999994|1.005"),
    ),
    "modest": ("double", _typed("DOUBLE", "0|1|-1|0.5|2.5|0.1|0.975|30|0.001")),
    "price": ("decimal(9, 2)", _typed("DECIMAL", "0|1|-1|0.5|-0.5|2.5|0.01|-0.05|127.5|100|9999999.99|-9999999.99")),
    "share": ("decimal(18, 18)", _typed("DECIMAL", f"0|.5|-.25|.{'9' * 18}|-.{'0' * 17}1|.123456789012345678")),
    "huge": ("decimal(38, 0)", _typed("DECIMAL", f"0|1|-1|7|{2**63}|{10**19 + 5}|{'9' * 38}|-{'9' * 38}")),
    "fine": (
        "decimal(38, 10)",
        _typed("DECIMAL", f"0|1|-2.5|0.0000000001|3.1415926535|-12345678901234567.5|{'9' * 28}.{'9' * 10}"),
    ),
    "text": (
        "varchar",
        _texts(
            *("", " ", "a", "A", "a ", " a", "ab", "abc", "a,b,,c", "banana", "Hello World", "a%_b", "it's", "a\\b"),
            *("é", "Straße", "İıǅ", "日本語", "a😀b", "\uffee", "x\ty\n", "\u2003a\u00a0", "ΟΔΟΣ"),
        ),
    ),
    # Iceberg cuts the bounds of a file to 16 characters, and raises the last character of the upper one.
    "essay": (
        "varchar",
        _texts(
            *(
                "a" * 15 + ending
                for ending in ("", "a", "aa", "az", "b", "😀", "😀a", "\uffeeb", "\ud7ffa", "\U0010ffffa")
            )
        ),
    ),
    "numeral": (
        "varchar",
        _texts(
            *("0", "1", "-1", "+7", " 12 ", "007", "1.5", "-.5", "2.", "1e3", "1E-2", "128", "2147483648", "NaN"),
            *("-Infinity", "1d", "0x1F", "1_000", "", "true", "F", "9223372036854775808", "-0"),
        ),
    ),
    "when": (
        "varchar",
        _texts(
            *("2024-02-29", "2023-02-29", "2024-1-5", " 2024-03-10 ", "2024-03-10 02:30:00", "2024-11-03 01:30"),
            *("2020-01-31 08:00:00.1234565", "2020-01-31T08:00:00Z", "2020-01-31T08:00:00.5+05:30", "2020-W05-5"),
            *("2024-11-03 01:30:00 America/New_York", "2020-01-31 23:59:59.9999 +01:00", "12:34:56.789", "1:02"),
            *("23:59:59.9999 -08:00", "2020", "20200131", "31/01/2020", "Jan 31 2020", ""),
        ),
    ),
    "document": ("varchar", _JSON),
    "address": (
        "varchar",
        _texts(
            *("https://user@example.com:8443/a/b%20c?x=1&y=&x=2#top", "http://example.com", "/a?x", "mailto:a@b"),
            *("a+b%2Fc", "%zz", "http://example.com/é?x=%C3%A9", "http://[::1]/", "a b", "", "//example.com:/#"),
        ),
    ),
    "coded": ("varchar", _texts("", "00ff", "ABC", "YQ==", "YQ", "YWJj", "-_8=", "+/8=", "ME======", "zz", "10")),
    "pairs": ("varchar", _texts("", "a=1", "a=1,b=", "a=1,a=2", "a=1,", "a", "=,é=日", "a=1=2")),
    "amount": ("varchar", _texts("1s", "1.5 h", "3d", "500us", "10ms", "1kB", "2.3MB", "1B", "5", "-1s", "")),
    "unit": (
        "varchar",
        _texts("millisecond", "second", "minute", "hour", "day", "DAY", "week", "month", "quarter", "year", "eon"),
    ),
    "zone": ("varchar", _texts(*_ZONES)),
    "separator": ("varchar", _texts(",", "=", "a", "", " ", "an", ".", "é", "\\", "😀")),
    "percent_format": (
        "varchar",
        _texts(
            *("%Y-%m-%d", "%Y-%m-%d %H:%i:%s", "%d/%m/%Y", "%b %e %Y", "%y%c%e", "%W %M %j", "%h:%i %p %f", "%Y"),
            *("%r|%T", "%x-%v %a", "%k %l %I %S", "%% %q 'x'", "%Y%m%d", "%H:%i"),
        ),
    ),
    "letter_format": (
        "varchar",
        _texts(
            *("yyyy-MM-dd", "yyyy-MM-dd HH:mm:ss", "dd/MM/yyyy", "MMM d yyyy", "yy M d", "EEEE MMMM D", "yyyy"),
            *("hh:mm a SSS", "xxxx-ww-e", "yyyy-MM-dd'T'HH:mm:ssZ", "ZZ ZZZ", "K k S SSSSSS", "G C Y", "H:mm"),
        ),
    ),
    "regex": (
        "varchar",
        _texts(
            *("a", "", "a*", "(a)(n)?", "^.", ".$", r"\s+", r"\w+", r"\d", "[^a-c]", "(?i)É|A", r"\b", ",", "(.)"),
            *(r"\p{Lu}", "(?<x>a)|b", "a{2,}?", r"(.)\1", "(?=a)", r"\W"),
        ),
    ),
    "replacement": ("varchar", _texts("", "x", "$0$0", "[$1]", "\\$", "é", "${x}", "$", "$3")),
    "like": ("varchar", _texts("%", "", "_", "a%", "%a", "%an%", "a_", "a_b", "a\\b", "a\\%%", "%\n", "___", "a ")),
    "path": (
        "varchar",
        _texts("$", "$.a", "$.a.b", "$[0]", "$[4].a", "$.b[1].c", '$["a b"]', "$.b", "$[2]", "$.0", "a", "$.*"),
    ),
    "bytes": (
        "varbinary",
        _typed("X", "|00|61|6162|FF|80|C3A9|C3|F09F9880|00000001|7FC00000|8000000000000000|3FF0000000000000|3631"),
    ),
    "day": (
        "date",
        _typed(
            "DATE",
            "1970-01-01|1969-12-31|2024-02-29|2023-01-31|2021-01-03|2018-12-31|2024-03-10|2018-11-04|2023-10-29"
            "|1900-02-28|2000-02-29|1582-10-10|0001-01-01|9999-12-31",
        ),
    ),
    "moment": ("timestamp(6)", _typed("TIMESTAMP", _MOMENTS)),
    "instant": ("timestamp(6) with time zone", _typed("TIMESTAMP", _MOMENTS.replace("|", " UTC|") + " UTC")),
    "identifier": (
        "uuid",
        _typed(
            "UUID",
            "00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff"
            "|12151fd2-7586-11e9-8f9e-2a86e4085a59|80000000-0000-0000-8000-000000000001",
        ),
    ),
    "longs": (
        "array(bigint)",
        [f"ARRAY[{items}]" for items in ("", "NULL", "1", "1, 2", "3, 1, 2, 1", "1, NULL", "NULL, 2, NULL", 2**63 - 1)],
    ),
    "wides": (
        "array(double)",
        [
            f"ARRAY[{items}]"
            for items in ("", "0e0, -0e0", "-0e0", "0e0", "nan(), 1e0, nan()", "1e0, NULL", "1e0, 2.5e0", "infinity()")
        ],
    ),
    "texts": ("array(varchar)", [f"ARRAY[{items}]" for items in ("", "''", "'b', 'a', 'b'", "'é', NULL, 'a '", "'a'")]),
    "nested": (
        "array(array(bigint))",
        [f"ARRAY[{items}]" for items in ("", "ARRAY[]", "ARRAY[1], NULL", "ARRAY[2, 1], ARRAY[1, NULL], ARRAY[2, 1]")],
    ),
    "counts": (
        "map(varchar, bigint)",
        [
            "MAP()",
            *(f"MAP(ARRAY['a'], ARRAY[{value}])" for value in ("1", "NULL")),
            "MAP(ARRAY['b', 'a'], ARRAY[2, 1])",
            "MAP(ARRAY['a', 'b'], ARRAY[1, 2])",
            "MAP(ARRAY['', 'é', 'a '], ARRAY[0, NULL, -1])",
        ],
    ),
    "record": (
        "row(n bigint, s varchar)",
        [f"ROW({fields})" for fields in ("1, 'a'", "1, 'b'", "1, NULL", "NULL, 'a'", "NULL, NULL", "2, ''")],
    ),
    "reading": (
        "row(x double, at row(day date))",
        [
            f"ROW({fields})"
            for fields in (
                "nan(), NULL",
                "-0e0, ROW(NULL)",
                "NULL, ROW(DATE '1969-12-31')",
                "1e0, ROW(DATE '2024-02-29')",
            )
        ],
    ),
}
POOLS = {
    name: _cast(type_, values) if type_.startswith(("array", "map", "row")) else values
    for name, (type_, values) in _STORED.items()
}
# Two columns hold each pool, in different orders.
COLUMNS = {"id": "integer", "bit": "bigint"} | {
    f"{name}{copy}": type_ for name, (type_, _) in _STORED.items() for copy in (1, 2)
}

# For each kind, the pools that give it, each with what turns a value of the pool into that kind.
SOURCES = {
    kind(name): [source if isinstance(source, tuple) else (source, "{}") for source in sources]
    for name, sources in {
        "boolean": ["flag"],
        "tinyint": [("byte", "CAST({} AS tinyint)")],
        "smallint": [("short", "CAST({} AS smallint)")],
        "integer": ["whole", "byte", ("few", "CAST({} AS integer)")],
        "bigint": ["long", "few"],
        "real": ["single"],
        "double": ["wide"],
        "decimal": ["price", "price", "share", "huge", "fine"],
        "varchar": ["text", "text", "text", "numeral", "separator", ("text", "CAST({} AS varchar(3))")],
        "char": [("text", "CAST({} AS char(3))"), ("text", "CAST({} AS char(6))")],
        "varbinary": ["bytes"],
        "json": [("document", "json_parse({})")],
        "uuid": ["identifier"],
        "date": ["day"],
        "time": [("moment", f"CAST({{}} AS time({digits}))") for digits in (0, 3, 6)],
        "time with time zone": [("instant", "CAST(at_timezone({}, '+05:30') AS time(3) with time zone)")],
        "timestamp": [
            "moment",
            "moment",
            ("moment", "CAST({} AS timestamp(3))"),
            ("moment", "CAST({} AS timestamp(0))"),
        ],
        "timestamp with time zone": [
            "instant",
            ("instant", "at_timezone({}, 'America/New_York')"),
            ("instant", "at_timezone({}, zone1)"),
            ("instant", "CAST(at_timezone({}, 'Europe/Berlin') AS timestamp(3) with time zone)"),
        ],
        "interval day to second": [
            ("few", "({} * INTERVAL '1' DAY)"),
            ("byte", "({} * INTERVAL '90' MINUTE)"),
            ("short", "({} * INTERVAL '1.001' SECOND)"),
        ],
        "interval year to month": [("byte", "({} * INTERVAL '1' MONTH)")],
        "array(bigint)": ["longs"],
        "array(double)": ["wides"],
        "array(varchar)": ["texts"],
        "array(array(bigint))": ["nested"],
        "map(varchar, bigint)": ["counts"],
        "row(bigint, varchar)": ["record"],
    }.items()
}
SESSION_ZONES = ["UTC", "America/New_York", "Europe/Berlin", "America/Sao_Paulo", "+05:45"]


def table_definition(random):
    """Every value of a pool is in both of its columns, and so is NULL."""
    columns = [list(map(str, range(ROWS))), _cast("bigint", [2**row for row in range(ROWS)])]
    for name, values in POOLS.items():
        assert len(values) < ROWS, name
        for _ in (1, 2):
            cells = ([*values, "NULL"] * ROWS)[:ROWS]
            columns.append(_cast(_STORED[name][0], random.sample(cells, ROWS)))
    rows = ",\n".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))
    return f"CREATE TABLE edges ({', '.join(COLUMNS)}) AS VALUES {rows}"
