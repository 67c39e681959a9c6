import random
from contextlib import suppress

import pytest

from compat.errors import ErrorCode, TrinoError
from compat.limits import MAX_CHAIN, MAX_NESTING, MAX_STATEMENT_CHARACTERS
from compat.syntax.lexer import tokenize
from compat.syntax.parser import parse, parse_expression
from compat.syntax.reserved import RESERVED_WORDS
from compat.syntax.text import format_expression


def refusal(sql):
    with pytest.raises(TrinoError) as failure:
        parse(sql)
    return failure.value


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("", "line 1:1: mismatched input '<EOF>'. Expecting: 'ALTER', 'ANALYZE', 'CALL',"),
        ("SELECT 1;", "line 1:9: mismatched input ';'. Expecting: '%', '*', '+', ',',"),
        ("SELECT a,\nFROM t", "line 2:1: mismatched input 'FROM'. Expecting: '*', <expression>"),
        ("SELECT 1 LIMIT 1 OFFSET 1", "line 1:18: mismatched input 'OFFSET'. Expecting: <EOF>"),
        ("SELECT a = b = c", "line 1:14: mismatched input '='."),
        ("SELECT a::int", "line 1:9: mismatched input ':'."),
        ("SELECT 1 + a.*", "line 1:14: mismatched input '*'."),
        ("SELECT 1 AS order", "line 1:13: mismatched input 'order'. Expecting: <identifier>"),
        ("SELECT 'open", "line 1:8: mismatched input '''."),
        ("SELECT 1 /* open", "line 1:11: mismatched input '*'."),
        ("SELECT 1\xa0+ 1", "line 1:9: mismatched input '\xa0'."),
        ("SELECT café", "line 1:11: mismatched input 'é'."),
        ("SELECT `a`", "line 1:8: backquoted identifiers are not supported; use double quotes to quote identifiers"),
        ("SELECT 1st", "line 1:8: identifiers must not start with a digit; surround the identifier with double quotes"),
        ('SELECT ""', "line 1:8: Zero-length delimited identifier not allowed"),
        ("SELECT 9223372036854775808", "line 1:8: Invalid numeric literal: 9223372036854775808"),
        ("SELECT X'abc'", "line 1:8: Binary literal must contain an even number of digits"),
        ("SELECT X'ag0a'", "line 1:8: Binary literal can only contain hexadecimal digits"),
        ("SELECT U&'\\D800'", "line 1:8: Invalid escaped character: D800"),
        ("SELECT if(a)", "line 1:8: Invalid number of arguments for 'if' function"),
        ("SELECT coalesce(a) FROM", "line 1:24: mismatched input '<EOF>'."),
        ("SELECT try(DISTINCT a)", "line 1:8: DISTINCT not valid for 'try' function"),
        ("SELECT extract(epoch FROM a)", "line 1:8: Invalid EXTRACT field epoch, valid fields are: YEAR, QUARTER,"),
        ("EXECUTE IMMEDIATE 'SELECT FROM'", "line 1:27: mismatched input 'FROM'."),
    ],
)
def test_syntax_errors(sql, message):
    error = refusal(sql)
    assert error.code is ErrorCode.SYNTAX_ERROR
    assert str(error).startswith(message)


@pytest.mark.parametrize(
    ("sql", "construct"),
    [
        ("SELECT * FROM t MATCH_RECOGNIZE (PATTERN (a) DEFINE a AS true)", "MATCH_RECOGNIZE"),
        ("SELECT f() OVER (ROWS CURRENT ROW PATTERN (a) DEFINE a AS true)", "Row pattern recognition"),
        ("SELECT * FROM a NATURAL JOIN b", "NATURAL JOIN"),
        ("WITH FUNCTION f() RETURNS int BEGIN RETURN 1; END SELECT f()", "other than RETURN"),
        ("DROP CATALOG c CASCADE", "DROP CATALOG with CASCADE"),
    ],
)
def test_constructs_that_are_not_supported_are_named(sql, construct):
    error = refusal(sql)
    assert error.code is ErrorCode.NOT_SUPPORTED
    assert construct in error.reason


NESTINGS = [
    ("SELECT ", "(", "1", ")"),
    ("SELECT ", "f(", "1", ")"),
    ("SELECT ", "NOT ", "a", ""),
    ("SELECT ", "- ", "a", ""),
    ("SELECT ", "x -> ", "1", ""),
    ("SELECT ", "(SELECT ", "1", ")"),
    ("SELECT ", "CASE WHEN a THEN ", "1", " END"),
    ("SELECT * FROM ", "(SELECT * FROM ", "t", ")"),
    ("SELECT * FROM ", "t JOIN ", "t", " ON a"),
    ("", "(", "SELECT 1", ")"),
    ("", "WITH t AS (", "SELECT 1", ") TABLE t"),
    ("", "EXPLAIN ", "SELECT 1", ""),
    ("ALTER TABLE t ADD COLUMN c ", "array(", "int", ")"),
]


@pytest.mark.parametrize(("start", "opening", "middle", "closing"), NESTINGS)
def test_nesting_has_a_limit(start, opening, middle, closing):
    def nested(depth):
        return start + opening * depth + middle + closing * depth

    assert parse(nested(MAX_NESTING - 5)).statement
    assert f"nested more than {MAX_NESTING} levels" in refusal(nested(5000)).reason


@pytest.mark.parametrize(
    ("start", "link"),
    [
        ("SELECT a", " + a * a"),
        ("SELECT a", " || a"),
        ("SELECT a", "[1]"),
        ("SELECT * FROM t", ", t"),
        ("SELECT * FROM t", " JOIN t ON a"),
    ],
)
def test_chains_have_a_limit(start, link):
    assert parse(start + link * (MAX_CHAIN - 5)).statement
    assert f"more than {MAX_CHAIN} operators" in refusal(start + link * (MAX_CHAIN + 1)).reason


def test_chains_within_chains_count_together_and_chains_side_by_side_do_not():
    chain = " + a" * (MAX_CHAIN * 2 // 3)
    assert len(parse(f"SELECT a{chain}, a{chain}").statement.body.items) == 2
    assert "too large" in refusal(f"SELECT (a{chain}){chain}").reason


def test_the_deepest_tree_can_be_walked():
    depth = MAX_NESTING - 5
    tree = parse_expression("f(" * depth + "a" + " + a" * MAX_CHAIN + ")" * depth)
    assert format_expression(tree).count("+") == MAX_CHAIN


def test_long_lists_are_flat():
    assert len(parse_expression(" OR ".join(["a = 1"] * 5000)).terms) == 5000
    assert len(parse_expression(f"a IN ({', '.join(['1'] * 10_000)})").items) == 10_000
    assert len(parse(" UNION ALL ".join(["SELECT 1"] * 2000)).statement.body.operands) == 2000


def test_text_has_a_limit():
    longest = "SELECT '" + "x" * (MAX_STATEMENT_CHARACTERS - 9) + "'"
    assert parse(longest).statement
    assert refusal(longest + " ").code is ErrorCode.QUERY_TEXT_TOO_LARGE


def test_damaged_statements_fail_only_with_trinos_errors():
    statements = [
        "WITH t(a) AS (VALUES 1) SELECT sum(a) OVER (ORDER BY a), CAST(U&'x' AS row(b int)), t.* FROM t JOIN u ON a",
        "MERGE INTO t USING (SELECT trim(BOTH FROM a)) s ON a IN (1) WHEN MATCHED THEN UPDATE SET a = [x -> -1.5]",
        "CREATE TABLE t WITH (a = json_object('a': INTERVAL '1' DAY)) AS SELECT * FROM TABLE(f(a => TABLE(t)))",
    ]
    words = [[token.text for token in tokenize(sql)[:-1]] for sql in statements]
    spare = [*sorted(RESERVED_WORDS), *(word for statement in words for word in statement), *"'\"`\\$é\f", "/*", "1e"]
    generator = random.Random(1)
    accepted = 0
    for _ in range(3000):
        damaged = list(generator.choice(words))
        place = generator.randrange(len(damaged))
        damaged[place : place + generator.choice([0, 1, 99])] = generator.choices(spare, k=generator.randrange(3))
        with suppress(TrinoError):
            parse(generator.choice([" ", " ", ""]).join(damaged))
            accepted += 1
    assert 0 < accepted < 1500
