"""What expressions are made of: the function table's signatures, operators, casts and special forms."""

from typing import NamedTuple

from compat.functions.patterns import Signature, parse_signature
from compat.functions.table import OVERLOADS
from compat.ir import Volatility
from tests.differential.edges import SOURCES


class Form(NamedTuple):
    name: str
    signature: Signature
    template: str  # `{*}` stands for the arguments from there on.


# They tell of the server, never return, or need the special syntax below.
_LEFT_OUT = {"version", "current_groups", "fail", "normalize", "codepoint", "$format", "$at_time_zone"}
# Floegate refuses nearly all of their results, which are finer than a microsecond.
_LEFT_OUT |= {"from_unixtime_nanos", "from_iso8601_timestamp_nanos"}
# Trino stops searching for the answer once it is within 1e-9 of it, which leaves a small one no right digit.
_LEFT_OUT |= {"inverse_beta_cdf"}
_TEMPLATES = {
    "$add": ["({0} + {1})"],
    "$subtract": ["({0} - {1})"],
    "$multiply": ["({0} * {1})"],
    "$divide": ["({0} / {1})"],
    "$modulus": ["({0} % {1})"],
    "$negate": ["(- {0})"],
    "$subscript": ["({0})[{1}]"],
    "$equal": ["({0} = {1})", "({0} <> {1})"],
    "$less": ["({0} < {1})", "({0} > {1})"],
    "$less_or_equal": ["({0} <= {1})", "({0} >= {1})"],
    "$identical": ["({0} IS DISTINCT FROM {1})"],
    "$between": ["({0} BETWEEN {1} AND {2})"],
    # Floegate refuses a NULL element, for which Trino reads whatever lies in its memory.
    **{
        name: [f"{name}(filter({{0}}, e -> e IS NOT NULL), filter({{1}}, e -> e IS NOT NULL))"]
        for name in ("dot_product", "euclidean_distance")
    },
    # The sign of a computed NaN is up to the processor.
    "to_ieee754_32": ["to_ieee754_32(IF(is_nan({0}), REAL 'NaN', {0}))"],
    # Trino loops for ever on a NUL character.
    "hamming_distance": ["hamming_distance(replace({0}, chr(0), '0'), replace({1}, chr(0), '0'))"],
    # An empty key fails in a way that TRY does not catch.
    **{f"hmac_{name}": [f"hmac_{name}({{0}}, {{1}} || X'01')"] for name in ("md5", "sha1", "sha256", "sha512")},
}
_SYNTAX = {
    "logic": {
        "boolean, boolean -> boolean": ["({0} AND {1})", "({0} OR {1})"],
        "boolean -> boolean": ["(NOT {0})"],
        "T -> boolean": ["({0} IS NULL)"],
    },
    "in": {"T, T... -> boolean": ["({0} IN ({*}))", "({0} NOT IN ({*}))"]},
    "like": {
        "varchar, varchar -> boolean": ["({0} LIKE {1})", "({0} LIKE {1} ESCAPE '\\')"],
        "char, varchar -> boolean": ["({0} LIKE {1})"],
    },
    "case": {
        "boolean, T, T -> T": ["IF({0}, {1}, {2})"],
        "boolean, T, boolean, T -> T": ["CASE WHEN {0} THEN {1} WHEN {2} THEN {3} END"],
        "U, U, T, T -> T": ["CASE {0} WHEN {1} THEN {2} ELSE {3} END"],
    },
    "coalesce": {"T, T... -> T": ["coalesce({*})"]},
    "nullif": {"T, T -> T": ["nullif({0}, {1})"]},
    "try": {"T -> T": ["TRY({0})"]},
    "array": {"T... -> array(T)": ["ARRAY[{*}]"]},
    "row": {"T, U -> row(T, U)": ["ROW({0}, {1})"], "row(T, U) -> U": ["({0})[2]"]},
    "||": {f"{name}, {name} -> {name}": ["({0} || {1})"] for name in ("varchar", "char", "varbinary", "array(T)")},
    "normalize": {"varchar -> varchar": ["normalize({0})", "normalize({0}, NFKD)"]},
    "codepoint": {"varchar -> integer": ["codepoint(CAST({0} AS varchar(1)))"]},
    "at_time_zone": {"timestamp, varchar -> timestamp with time zone": ["({0} AT TIME ZONE 'America/New_York')"]},
    "format": {
        "T -> varchar": ["format('%s', {0})"],
        "bigint -> varchar": ["format('%,d|%<05d|%<x', {0})"],
        "double -> varchar": ["format('%.2f', {0})", "format('%10.3e', {0})"],
        "decimal -> varchar": ["format('%,.1f', {0})"],
        "varchar, boolean -> varchar": ["format('%-4s|%b', {0}, {1})"],
        "timestamp -> varchar": ["format('%1$tF %1$tT', {0})"],
    },
}

_NUMBERS = ["tinyint", "smallint", "integer", "bigint", "real", "double", "decimal"]
_TIMES = ["time", "timestamp", "timestamp with time zone"]
_SPELLINGS = {
    "decimal": ["decimal(5, 1)", "decimal(18, 4)", "decimal(20, 0)", "decimal(38, 20)"],
    "varchar": ["varchar", "varchar", "varchar(4)"],
    "char": ["char(2)", "char(8)"],
    "time": ["time(0)", "time(3)", "time(6)"],
    "timestamp": ["timestamp(0)", "timestamp(3)", "timestamp(6)"],
    "timestamp with time zone": [f"timestamp({digits}) with time zone" for digits in (0, 3, 6)],
}
_FROM_JSON = [*_NUMBERS, "boolean", "varchar", "array(bigint)", "array(varchar)", "array(json)", "map(varchar, json)"]
_CASTS = [
    ([*_NUMBERS, "boolean"], [*_NUMBERS, "boolean", "varchar", "json"]),
    (["varchar"], [*_NUMBERS, *_TIMES, "boolean", "date", "char", "varchar", "varbinary", "json"]),
    (["char"], ["char", "varchar"]),
    (["timestamp", "timestamp with time zone"], [*_TIMES, "date", "varchar"]),
    (["date"], ["timestamp", "timestamp with time zone", "varchar", "json"]),
    (["time"], ["time", "varchar"]),
    (["uuid"], ["varchar", "varbinary"]),
    (["interval day to second", "interval year to month", "time with time zone"], ["varchar"]),
    (["json"], [*_FROM_JSON, "row(bigint, varchar)"]),
    (["array(bigint)", "array(double)", "array(varchar)"], ["array(integer)", "array(varchar)", "array(real)", "json"]),
    (["map(varchar, bigint)"], ["map(varchar, double)", "json"]),
    (["row(bigint, varchar)"], ["row(double, char)", "json"]),
]

# The pools that suit an argument, by the names of functions and the argument's position.
_ARGUMENTS = {
    "date_trunc date_add date_diff": {0: "unit"},
    "date_add": {1: "few byte short"},
    "date_format date_parse": {1: "percent_format"},
    "format_datetime parse_datetime": {1: "letter_format"},
    "date date_parse parse_datetime from_iso8601_date from_iso8601_timestamp": {0: "when"},
    "at_timezone with_timezone from_unixtime": {1: "zone few", 2: "few"},
    "regexp_like regexp_count regexp_extract regexp_extract_all regexp_split regexp_position regexp_replace": {
        1: "regex",
        2: "replacement few",
        3: "few",
    },
    "like": {1: "like"},
    "json_extract json_extract_scalar json_size": {0: "document", 1: "path"},
    "json_parse json_array_length json_array_contains json_array_get is_json_scalar": {0: "document"},
    "url_extract_protocol url_extract_host url_extract_path url_extract_query url_extract_fragment": {0: "address"},
    "url_extract_port url_extract_parameter url_decode": {0: "address"},
    "from_hex from_base64 from_base64url from_base32 from_base": {0: "coded", 1: "few byte"},
    "split split_part strpos replace trim ltrim rtrim starts_with array_join": {1: "separator text"},
    "split_to_map split_to_multimap": {0: "pairs", 1: "separator", 2: "separator"},
    "parse_duration parse_data_size parse_presto_data_size": {0: "amount"},
    # Far out in the tails, two approximations of a distribution share no digits.
    "normal_cdf inverse_normal_cdf beta_cdf t_cdf t_pdf": dict.fromkeys(range(3), "modest"),
    "luhn_check": {0: "numeral"},
    # With any other number, the result could fill the memory.
    "lpad rpad repeat combinations ngrams": {1: "few"},
    "sequence": {0: "few", 1: "few byte", 2: "few"},
    "round truncate to_base bit_count": {1: "few byte"},
    **{f"cast:{target}": {0: "numeral"} for target in [*_NUMBERS, "boolean"]},
    **{f"cast:{target}": {0: "when"} for target in [*_TIMES, "date"]},
}


def argument_pools(name, position):
    found = (pools.get(position, "") for names, pools in _ARGUMENTS.items() if name in names.split())
    return " ".join(found).split()


def _table_forms():
    for name, overloads in sorted(OVERLOADS.items()):
        templates = _TEMPLATES.get(name, [] if name.startswith("$") else [name + "({*})"])
        for overload in () if name in _LEFT_OUT else overloads:
            if overload.kind == "scalar" and overload.operation.volatility is Volatility.IMMUTABLE:
                yield from (Form(name, overload.signature, template) for template in templates)


def _syntax_forms():
    for name, by_signature in _SYNTAX.items():
        for signature, templates in by_signature.items():
            yield from (Form(name, parse_signature(signature), template) for template in templates)


def _cast_forms():
    for sources, targets in _CASTS:
        for source, target in ((source, target) for source in sources for target in targets):
            signature, name = parse_signature(f"{source} -> {target}"), "cast:" + target.split()[0]
            for spelling in _SPELLINGS.get(target, [target]):
                yield from (Form(name, signature, f"{verb}({{0}} AS {spelling})") for verb in ("CAST", "TRY_CAST"))


def _has_values(pattern):
    if pattern.name in ("array", "map", "row", "function"):
        return all(map(_has_values, pattern.arguments))
    return pattern.is_variable or any(pattern.name == source.name for source in SOURCES)


FORMS = [
    form
    for form in (*_table_forms(), *_syntax_forms(), *_cast_forms())
    if all(map(_has_values, form.signature.parameters))
]
