"""The hash that masks use. It is a UDF so that its key is in no SQL and no plan."""

import hmac

from compat import ir
from compat import types as t
from compat.functions.python import python_function
from compat.spark.sql import sql


@python_function(t.VARCHAR)
def keyed_hash(text: str, key: bytes) -> str:
    """The engine adds `key` to the arguments that Spark passes."""
    return hmac.digest(key, text.encode(), "sha256").hex()


KEYED_HASH = ir.Operation("$keyed_hash", lambda _, text: sql("{0}.value", keyed_hash.invoke(text)), can_fail=False)
