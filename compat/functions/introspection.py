"""Functions for finding out what a statement does."""

from compat.functions.forms import after, may_fail
from compat.functions.table import rule
from compat.spark.literals import string
from compat.spark.sql import Sql, Value
from compat.types import Type


@rule("typeof", "T -> varchar", "The name of the value's type", can_fail=False)
def _typeof(result: Type, value: Value) -> Sql:
    name = string(str(value.type))
    return after([value], name) if value.constant is None and may_fail(value) else name
