"""The translator's Python functions, as Spark's vectorised Arrow UDFs."""

import json
import pickle
import sys
from dataclasses import dataclass, field
from importlib import import_module

import pyarrow as pa

from compat.functions.keyed_hash import keyed_hash
from compat.functions.python import PYTHON_FUNCTIONS
from engine.spark.bridge import Bridge, JavaObject


@dataclass(frozen=True, slots=True)
class _Vectorised:
    """What is sent to Spark's Python workers, which look the function up in their own copy of the package."""

    module: str
    name: str
    result_type: pa.DataType
    key: bytes | None = field(repr=False)  # A last argument that Spark does not see.

    def __call__(self, *columns: pa.Array) -> pa.Array:
        import_module(self.module)
        keys = [[self.key] * len(columns[0])] if self.key else []
        values = PYTHON_FUNCTIONS[self.name].apply([*(column.to_pylist() for column in columns), *keys])
        return pa.array(values, self.result_type)


def register(bridge: Bridge, session: JavaObject, name: str, hash_key: bytes | None) -> None:
    # PySpark takes half a second to import, and most queries need none of it.
    from pyspark.sql.pandas.types import to_arrow_type
    from pyspark.sql.types import StructType
    from pyspark.util import PythonEvalType

    function = PYTHON_FUNCTIONS[name]
    key = hash_key if function.function is keyed_hash.function else None
    java_type = session.sessionState().sqlParser().parseDataType(function.spark_return_type)
    described = {"name": name, "type": json.loads(java_type.json()), "nullable": True, "metadata": {}}
    python_type = StructType.fromJson({"fields": [described]})[0].dataType
    command = bridge.new(
        "org.apache.spark.api.python.SimplePythonFunction",
        pickle.dumps((_Vectorised(function.function.__module__, name, to_arrow_type(python_type), key), python_type)),
        bridge.new("java.util.HashMap"),  # Environment variables.
        bridge.new("java.util.ArrayList"),  # Files to include.
        sys.executable,
        f"{sys.version_info.major}.{sys.version_info.minor}",
        bridge.new("java.util.ArrayList"),  # Broadcast variables.
        None,  # An accumulator.
    )
    definition = bridge.new(
        "org.apache.spark.sql.execution.python.UserDefinedPythonFunction",
        *(name, command, java_type, PythonEvalType.SQL_SCALAR_ARROW_UDF, function.deterministic),
    )
    session.udf().registerPython(name, definition)
