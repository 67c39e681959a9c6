import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compat.errors import TrinoError
from compat.syntax.parser import parse
from compat.syntax.redaction import redact


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("CREATE SECRET s (TYPE bearer, TOKEN 'hunter2')", "CREATE SECRET s ***"),
        ("create /* x */ or replace secret s (token hunter2", "create /* x */ or replace secret s ***"),
        ("CREATE SECRET (TYPE bearer, TOKEN 'hunter2')", "CREATE SECRET ***"),
        ("CRATE SECERT s (TYPE bearer, TOKEN 'hunter2')", "CRATE SECERT s (TYPE bearer, TOKEN ***"),
        ("SELECT 1; CREATE SECRET s (TOKEN = 'hunter2')", "SELECT 1; CREATE SECRET s ***"),
        ("CREATE CATALOG IF NOT EXISTS c USING iceberg WITH (a = 'hunter2')", "CREATE CATALOG IF NOT EXISTS c ***"),
        ("ATTACH 'jdbc:mysql://h/d?pwd=hunter2' AS c (TYPE jdbc)", "ATTACH *** AS c"),
        ('-- note\nATTACH "hunter2" AS c', "-- note\nATTACH ***"),
        ("PREPARE p FROM ATTACH 'hunter2' AS c", "PREPARE p FROM ATTACH *** AS c"),
        ("EXECUTE IMMEDIATE 'CREATE SECRET s (TOKEN ?)' USING 'hunter2'", "EXECUTE IMMEDIATE ***"),
        ("EXECUTE IMMEDIATE U&'CREATE SECRET s (TOKEN ''hunter2'')'", "EXECUTE IMMEDIATE ***"),
        ("SELECT 'https://me:hunter2@host/a?sig=hunter2&b=1'", "SELECT 'https://***@host/a?sig=***&b=1'"),
    ],
)
def test_secrets_are_cut_out(sql, shown):
    assert redact(sql) == shown


@pytest.mark.parametrize(
    "sql",
    [
        "/* CREATE SECRET s */ SELECT * FROM salaries",
        "SELECT 'CREATE SECRET s', \"attach\", attach, secret FROM t WHERE password = 'x' AND token LIKE 'y'",
        "CREATE TABLE secret (catalog varchar, token varchar COMMENT 'x')",
        "EXECUTE IMMEDIATE 'SELECT ''CREATE SECRET'', secret FROM t WHERE token = ?' USING 'x'",
        "EXECUTE IMMEDIATE U&'SELECT \\0027token '', pay FROM salaries'",
        "/*://?sig=*/SELECT(pay)FROM/**/salaries",
        "SELECT 'abfss://lake@account.dfs.core.windows.net/a', 'http://host:80/a@b'",
    ],
)
def test_no_query_can_hide_from_the_record(sql):
    assert redact(sql) == sql


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(["CREATE SECRET s ", "ATTACH ", "CREATE CATALOG c ", "EXPLAIN CREATE OR REPLACE SECRET s "]),
    st.lists(st.sampled_from([*"(),='\"; ", "TYPE ", "TOKEN ", "hunter2", "'hunter2'", "--", "/*"]), max_size=8),
)
def test_neither_the_text_nor_its_syntax_error_holds_the_secret(start, pieces):
    sql = start + "".join(pieces)
    assert "hunter2" not in redact(sql)
    try:
        parse(sql)
    except TrinoError as error:
        assert "hunter2" not in str(error)
