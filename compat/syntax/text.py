"""Writes names, strings and expressions as Trino does in its messages and in SHOW CREATE."""

import re
from collections.abc import Iterable
from decimal import Decimal

from compat import types
from compat.syntax import json_nodes, nodes
from compat.syntax.nodes import Expression
from compat.syntax.reserved import RESERVED_WORDS

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*", re.ASCII | re.IGNORECASE)
_UPPER_CASE_FORMS = ("if", "nullif", "coalesce", "try")
_SESSION_NAMES = ("current_user", "current_catalog", "current_schema", "current_path")

# A message names the expression at fault; spelling out a whole subquery would bury the point.
_QUERY = "(SELECT ...)"


def quote_identifier(name: str) -> str:
    """`name`, in quotes only if it needs them."""
    return name if _PLAIN_NAME.fullmatch(name) and name.upper() not in RESERVED_WORDS else _delimit(name)


def quote_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _delimit(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def format_expression(node: Expression) -> str:
    match node:
        case nodes.Identifier(text, quoted):
            return _delimit(text) if quoted else text
        case nodes.Literal():
            return _literal(node)
        case nodes.TypedLiteral(type_name, text):
            return f"{type_name.upper()} {quote_string(text)}"
        case nodes.IntervalLiteral(text, negative, start, end):
            units = f"{start} to {end}" if end else start
            return f"INTERVAL {'-' if negative else ''}{quote_string(text)} {units.upper()}"
        case nodes.Parameter():
            return "?"
        case nodes.Dereference(base, field):
            return f"{format_expression(base)}.{format_expression(field)}"
        case nodes.Subscript(base, index):
            return f"{format_expression(base)}[{format_expression(index)}]"
        case nodes.Unary("-", operand):
            return f"-({format_expression(operand)})"
        case nodes.Unary("+", operand):
            return f"+{format_expression(operand)}"
        case nodes.Binary("||", left, right):
            return f"concat({_list((left, right))})"
        case nodes.Cast(value, target, safe):
            return f"{'TRY_CAST' if safe else 'CAST'}({format_expression(value)} AS {format_type(target)})"
        case nodes.ArrayConstructor(items):
            return f"ARRAY[{_list(items, ',')}]"
        case nodes.RowConstructor(items):
            return f"ROW ({_list(items)})"
        case nodes.Lambda(parameters, body):
            return f"({_list(parameters)}) -> {format_expression(body)}"
        case nodes.AtTimeZone(value, zone):
            return _words(value, "AT TIME ZONE", zone)
        case nodes.Extract(unit, value):
            return f"EXTRACT({_words(unit.upper(), 'FROM', value)})"
        case nodes.Trim(side, value, characters):
            return f"trim({_words(side.upper(), characters, 'FROM', value)})"
        case nodes.Current(keyword, precision):
            spelling = keyword.upper() if keyword in _SESSION_NAMES else keyword
            return spelling if precision is None else f"{spelling}({precision})"
        case nodes.Grouping(columns):
            return f"GROUPING ({_list(columns)})"
        case nodes.Call():
            return _call(node)
        case nodes.Subquery():
            return _QUERY
        case json_nodes.JsonExists() | json_nodes.JsonValue() | json_nodes.JsonQuery():
            arguments = _list((node.invocation.input.value, node.invocation.path))
            return f"JSON_{type(node).__name__.removeprefix('Json').upper()}({arguments})"
        case json_nodes.JsonObject(members):
            return f"JSON_OBJECT({', '.join(_words('KEY', key, 'VALUE', member.value) for key, member in members)})"
        case json_nodes.JsonArray(elements):
            return f"JSON_ARRAY({_list(element.value for element in elements)})"
    return f"({_operation(node)})"


def _operation(node: Expression) -> str:
    """The forms that Trino puts in parentheses."""
    match node:
        case nodes.Unary(_, nodes.IsNull(value)):
            return _words(value, "IS NOT NULL")
        case nodes.Unary(_, operand):
            return _words("NOT", operand)
        case nodes.Binary(operator, left, right):
            return _words(left, operator.upper(), right)
        case nodes.Logical(operator, terms):
            return _list(terms, f" {operator.upper()} ")
        case nodes.IsNull(value):
            return _words(value, "IS NULL")
        case nodes.Between(value, low, high):
            return _words(value, "BETWEEN", low, "AND", high)
        case nodes.Like(value, pattern, escape):
            return _words(value, "LIKE", pattern, escape and "ESCAPE", escape)
        case nodes.InList(value, items):
            return _words(value, "IN", f"({_list(items)})")
        case nodes.InSubquery(value):
            return _words(value, "IN", _QUERY)
        case nodes.QuantifiedComparison(operator, quantifier, value):
            return _words(value, operator, quantifier.upper(), _QUERY)
        case nodes.Exists():
            return f"EXISTS {_QUERY}"
        case nodes.Case(operand, branches, default):
            whens = (_words("WHEN", condition, "THEN", result) for condition, result in branches)
            return _words("CASE", operand, *whens, default and "ELSE", default, "END")
    raise TypeError(f"{type(node).__name__} is not part of the syntax")


def format_type(node: nodes.TypeName | nodes.RowField | int) -> str:
    if isinstance(node, int):
        return str(node)
    if isinstance(node, nodes.RowField):
        return _words(node.name, format_type(node.type))
    if node.name.startswith("interval "):
        return node.name.upper()
    base, _, zone = node.name.partition(" ")
    arguments = f"({', '.join(format_type(argument) for argument in node.arguments)})" if node.arguments else ""
    return _words(("ROW" if base == "row" else base) + arguments, zone)


def type_sql(type_: types.Type) -> str:
    """The type as SHOW CREATE writes it. Unlike `str`, this can be parsed again whatever its fields are called."""
    match type_:
        case types.Row(fields):
            declared = (_words(field.name and quote_identifier(field.name), type_sql(field.type)) for field in fields)
            return f"ROW({', '.join(declared)})"
        case types.Array() | types.Map():
            return f"{type_.base}({', '.join(map(type_sql, type_.children))})"
        case types.Decimal(precision, scale):
            return f"decimal({precision}, {scale})"
    return str(type_)


def _literal(node: nodes.Literal) -> str:
    match node.kind:
        case "null":
            return "null"
        case "string":
            return quote_string(node.text)
        case "binary":
            return f"X'{node.text}'"
        case "decimal":
            return f"DECIMAL '{node.text}'"
        case "double":
            return f"{Decimal(repr(float(node.text))).normalize():E}".replace("E+", "E")
    return node.text


def _call(node: nodes.Call) -> str:
    name = _list(node.name, ".")
    if name.lower() in _UPPER_CASE_FORMS:
        name = name.upper()
    arguments = "*" if not node.arguments and node.name[-1].name == "count" else _list(node.arguments)
    return _words(
        f"{name}({_words('DISTINCT' if node.distinct else None, arguments, _order_by(node.order_by))})",
        node.nulls and f"{node.nulls.upper()} NULLS",
        f"FILTER (WHERE {format_expression(node.filter)})" if node.filter else None,
        "OVER" if node.window else None,
        _window(node.window) if isinstance(node.window, nodes.WindowSpecification) else node.window,
    )


def _window(node: nodes.WindowSpecification) -> str:
    partition_by = f"PARTITION BY {_list(node.partition_by)}" if node.partition_by else None
    return f"({_words(node.base, partition_by, _order_by(node.order_by), _frame(node.frame) if node.frame else None)})"


def _frame(node: nodes.Frame) -> str:
    start = _words(node.start.offset, node.start.kind.upper())
    if node.end is None:
        return _words(node.unit.upper(), start)
    return _words(node.unit.upper(), "BETWEEN", start, "AND", node.end.offset, node.end.kind.upper())


def _order_by(items: tuple[nodes.SortItem, ...]) -> str | None:
    nulls = {None: None, True: "NULLS FIRST", False: "NULLS LAST"}
    keys = [_words(item.key, "DESC" if item.descending else "ASC", nulls[item.nulls_first]) for item in items]
    return f"ORDER BY {', '.join(keys)}" if keys else None


def _list(items: Iterable[Expression], separator: str = ", ") -> str:
    return separator.join([format_expression(item) for item in items])


def _words(*parts: Expression | str | None) -> str:
    return " ".join([part if isinstance(part, str) else format_expression(part) for part in parts if part])
