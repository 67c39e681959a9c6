"""What becomes of a case."""

from typing import NamedTuple

# From the best to the worst. A case is skipped when SQL leaves its answer open, or Trino has none to give.
# It is disputed when Trino has two: Floegate's, and another when its optimiser can see the operands.
VERDICTS = ("pass", "skipped", "disputed", "error-name", "refused", "type", "wrong")
_SHOWN_CHARACTERS = 300


class Outcome(NamedTuple):
    verdict: str
    sql: str = ""
    detail: str = ""
    row: int | None = None


PASS = Outcome("pass")


def opaque(sql):
    """The same value, of which Trino's optimiser knows nothing."""
    return f"IF(random() < 2, {sql})"


def worst(outcomes):
    return max(outcomes, key=lambda outcome: VERDICTS.index(outcome.verdict), default=PASS)


def contrast(trino, floegate):
    return f"Trino {str(trino)[:_SHOWN_CHARACTERS]}, Floegate {str(floegate)[:_SHOWN_CHARACTERS]}"


def of_errors(sql, trino, floegate, row=None):
    """The outcome when at least one of the two answers is an error."""
    names = [answer.error and answer.error["errorName"] for answer in (trino, floegate)]
    if names[0] == names[1]:
        return PASS
    # Trino has crashed, unless that is only how it reports an overflow to which Floegate gives an answer.
    if names[0] in ("GENERIC_INTERNAL_ERROR", "SERIALIZATION_ERROR", "EXCEEDED_TIME_LIMIT") and (
        names[1] or "overflow" not in trino.error["message"]
    ):
        return Outcome("skipped")
    verdict = "error-name" if all(names) else "wrong" if trino.error else "refused"
    shown = (
        f"{answer.error['errorName']}: {answer.error['message']}" if answer.error else answer.rows
        for answer in (trino, floegate)
    )
    return Outcome(verdict, sql, contrast(*shown), row)
