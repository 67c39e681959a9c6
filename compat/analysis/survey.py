"""The names in a statement that lead nowhere. Analysis stops at the first; this finds them all."""

from collections.abc import Iterator
from dataclasses import fields

from compat.analysis.analyzer import Analyzer
from compat.analysis.calls import SPECIAL_FORMS, function_name, unknown_function
from compat.analysis.type_names import resolve_type
from compat.errors import TrinoError
from compat.functions.table import OVERLOADS
from compat.syntax import nodes


def unknown_names(analyzer: Analyzer, statement: nodes.Node) -> Iterator[TrinoError]:
    """An error for each table, function and type that cannot be used."""
    parts = list(walk(statement))
    queries = {(part.name.name,) for part in parts if isinstance(part, nodes.NamedQuery)}
    inline = {part.name[-1].name for part in parts if isinstance(part, nodes.FunctionDefinition)}
    for part in parts:
        try:
            match part:
                case nodes.Table() if _plain(part.name) not in queries:
                    analyzer.resolver.resolve(analyzer.table_name(part.name))
                case nodes.Call() if (name := function_name(_plain(part.name))) not in inline:
                    is_built_in = name in OVERLOADS or name in SPECIAL_FORMS
                    if not is_built_in and not analyzer.stored_functions(_plain(part.name), analyzer.scope):
                        raise unknown_function(name)
                case nodes.Cast():
                    resolve_type(part.type)
        except TrinoError as error:
            yield error.at(part.position)


def _plain(name: nodes.QualifiedName) -> tuple[str, ...]:
    return tuple(part.name for part in name)


def walk(root: nodes.Node) -> Iterator[nodes.Node]:
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, nodes.Node):
            yield item
            pending.extend(getattr(item, field.name) for field in reversed(fields(item)))
        elif isinstance(item, tuple):
            pending.extend(reversed(item))
