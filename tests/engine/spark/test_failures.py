import pytest
from structlog.testing import capture_logs

from compat.errors import ErrorCode, TrinoError
from engine.request import Control
from engine.spark.failures import translate

RANGE, ARGUMENT = "NUMERIC_VALUE_OUT_OF_RANGE", "INVALID_FUNCTION_ARGUMENT"
ROW = """
    SELECT 0 AS zero, 2147483647 AS i, 9223372036854775807L AS l, 127Y AS t, 1e30D AS d, 'x' AS s, array(1, 2) AS a,
        CAST(repeat('9', 38) AS decimal(38, 0)) AS huge, 'floegate:PERMISSION_DENIED:no' AS lookalike
    FROM range(2)
"""


@pytest.fixture(scope="module")
def table(driver, local_catalog):
    with driver.lease() as session:
        create = f"CREATE TABLE files.s.edges USING iceberg AS {ROW}"
        session.run(driver.query(create, settings=local_catalog), Control())
    return "files.s.edges"


@pytest.mark.parametrize("native", ["true", "false"])
@pytest.mark.parametrize(
    ("expression", "name", "reason"),
    [
        ("i DIV zero", "DIVISION_BY_ZERO", "Division by zero"),
        ("i % zero", "DIVISION_BY_ZERO", "Division by zero"),
        ("huge / zero", "DIVISION_BY_ZERO", "Division by zero"),
        ("i + 1", RANGE, "integer .*overflow"),
        ("l * 2", RANGE, "bigint .*overflow"),
        ("CAST(t AS tinyint) + 1Y", RANGE, "tinyint .*overflow"),
        ("abs(-i - 1)", RANGE, "overflow"),
        ("sum(l)", RANGE, "overflow"),
        ("huge + huge", RANGE, "Decimal overflow"),
        ("sum(huge)", RANGE, "Decimal overflow"),
        ("CAST(i AS decimal(3, 0))", RANGE, "Decimal overflow"),
        ("CAST(l AS int)", RANGE, "^Out of range for integer: 9223372036854775807$"),
        ("CAST(d AS bigint)", RANGE, "^Out of range for bigint: 1.0E30$"),
        ("CAST(s AS int)", "INVALID_CAST_ARGUMENT", "^Cannot cast 'x' to integer$"),
        ("CAST(s AS date)", "INVALID_CAST_ARGUMENT", "^Cannot cast 'x' to date$"),
        ("CAST(lookalike AS int)", "INVALID_CAST_ARGUMENT", "Cannot cast"),
        ("a[zero + 2]", ARGUMENT, "array length: 3 > 2$"),
        ("element_at(a, zero + 3)", ARGUMENT, "array length: 3 > 2$"),
        ("element_at(a, zero)", ARGUMENT, "SQL array indices start at 1"),
        ("map(s, 1, 'x', 2)", ARGUMENT, r"^Duplicate map keys \(x\) are not allowed$"),
        ("map(nullif(s, 'x'), 1)", ARGUMENT, "map key cannot be null"),
        ("s RLIKE concat(s, '(')", ARGUMENT, "Invalid"),
        ("(SELECT i FROM files.s.edges)", "SUBQUERY_MULTIPLE_ROWS", "multiple rows"),
        ("(SELECT b.i FROM files.s.edges b WHERE b.s = e.s)", "SUBQUERY_MULTIPLE_ROWS", "multiple rows"),
        ("(SELECT max(id + e.i) FROM range(3))", "NOT_SUPPORTED", "correlated subquery"),
        ("count(DISTINCT i) OVER ()", "NOT_SUPPORTED", "distinct window function"),
        ("raise_error(concat('floegate:INVALID_LITERAL:two\\nlines: ', s))", "INVALID_LITERAL", "^two\nlines: x$"),
        ("java_method('java.lang.Math', 'random')", "GENERIC_INTERNAL_ERROR", "^The query failed in Spark;"),
    ],
)
def test_failures_get_trinos_names(driver, local_catalog, table, native, expression, name, reason):
    settings = local_catalog | {"spark.comet.enabled": native}
    with pytest.raises(TrinoError, match=reason) as failure:
        driver.rows(f"SELECT {expression} AS result FROM {table} e", settings=settings)
    assert failure.value.code.name == name


def test_merge_with_two_matches(driver, local_catalog, table):
    merge = (
        f"MERGE INTO {table} t USING (SELECT id FROM range(2)) s ON t.zero <= s.id WHEN MATCHED THEN UPDATE SET i = 1"
    )
    with driver.lease() as session, pytest.raises(TrinoError) as failure:
        session.run(driver.query(merge, settings=local_catalog), Control())
    assert failure.value.code == ErrorCode.MERGE_TARGET_ROW_MULTIPLE_MATCHES


def test_running_out_of_heap_fails_only_the_query(driver):
    with pytest.raises(TrinoError) as failure:
        driver.rows("SELECT length(reverse(repeat('x', CAST(id + 2000000000 AS int)))) AS n FROM range(1)")
    assert failure.value.code == ErrorCode.EXCEEDED_LOCAL_MEMORY_LIMIT
    assert driver.rows("SELECT count(*) AS n FROM range(3)") == [(3,)]


@pytest.mark.parametrize(
    ("cause", "name"),
    [
        ("org.apache.iceberg.exceptions.ForbiddenException: Forbidden: secret", "PERMISSION_DENIED"),
        ("org.apache.iceberg.exceptions.CommitFailedException: Commit failed: secret", "TRANSACTION_CONFLICT"),
        ("org.apache.iceberg.exceptions.ValidationException: Found conflicting files: secret", "TRANSACTION_CONFLICT"),
        ("software.amazon.awssdk.services.s3.model.S3Exception: secret (Status Code: 403)", "PERMISSION_DENIED"),
        ("org.apache.comet.CometNativeException: Iceberg scan\n  s3://secret ExpiredToken", "PERMISSION_DENIED"),
        ("java.io.IOException: No space left on device", "GENERIC_INSUFFICIENT_RESOURCES"),
        ("java.lang.IllegalStateException: secret", "GENERIC_INTERNAL_ERROR"),
    ],
)
def test_failures_of_catalog_and_storage_keep_their_text_to_themselves(cause, name):
    error = translate(["org.apache.spark.SparkException: Job aborted", cause])
    assert error.code.name == name
    assert "secret" not in str(error)


def test_code_that_does_not_compile_is_interpreted(driver):
    # These make one Java method of the whole expression, which is too large, and forbid Spark's own remedies.
    settings = {
        "spark.comet.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "CODEGEN_ONLY",
        "spark.sql.codegen.methodSplitThreshold": "100000000",
    }
    multiples = ", ".join(f"id * {factor}" for factor in range(2, 2001))
    with capture_logs() as logged:
        rows = driver.rows(f"SELECT array_max(array({multiples})) AS m FROM range(3)", settings=settings)
    assert rows == [(0,), (2000,), (4000,)]
    assert "Code grows beyond 64 KB" in str([entry["causes"] for entry in logged if entry["event"] == "spark_failure"])
