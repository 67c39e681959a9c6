"""Compares the rows that Floegate's scans keep with those of which Trino finds the condition true."""

from tests.differential.judge_expressions import evaluate
from tests.differential.verdicts import PASS, Outcome, contrast

_BATCH = 16


def judge_filters(trino, floegate, cases):
    """Each case is a table and a condition. Trino is given no chance to skip rows itself."""
    expected = _true_rows(trino, [condition.sql for _, condition in cases])
    answered = [(*case, rows) for case, rows in zip(cases, expected, strict=True) if rows is not None]
    outcomes = [Outcome("skipped")] * (len(cases) - len(answered))
    for start in range(0, len(answered), _BATCH):
        outcomes += _judge_batch(trino, floegate, answered[start : start + _BATCH])
    return outcomes


def _true_rows(trino, conditions):
    return [found and [row for row, value in enumerate(found.values) if value] for found in evaluate(trino, conditions)]


def _judge_batch(trino, floegate, cases):
    sources = [f"FROM {table} WHERE {condition.sql}" for table, condition, _ in cases]
    answer = floegate(" UNION ALL ".join(f"SELECT {number}, id {source}" for number, source in enumerate(sources)))
    if answer.error and len(cases) == 1:
        return [Outcome("refused", f"SELECT id {sources[0]}", contrast(cases[0][2], answer.error["message"]))]
    if answer.error:
        middle = len(cases) // 2
        return _judge_batch(trino, floegate, cases[:middle]) + _judge_batch(trino, floegate, cases[middle:])
    outcomes = []
    for number, (_, condition, rows) in enumerate(cases):
        kept = sorted(row for case, row in answer.rows if case == number)
        if kept == rows:
            outcomes.append(PASS)
        else:
            verdict = "disputed" if _true_rows(trino, [condition.unoptimised]) == [kept] else "wrong"
            outcomes.append(Outcome(verdict, f"SELECT id {sources[number]}", contrast(rows, kept)))
    return outcomes
