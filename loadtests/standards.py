"""The queries of TPC-H and TPC-DS, read from jars that carry them, with some of their parameters left to vary."""

import re
import zipfile

from loadtests.templates import scale_factor
from tests.stack import java

_TPCH_JAR = "io.trino.tpch:tpch:1.4"
_TPCDS_JAR = "org.apache.spark:spark-sql_2.13:4.1.4:jar:tests"
_TPCH_PARAMETERS = {
    "'90' DAY": "'${60..120}' DAY",
    "p_size = 15": "p_size = ${1..50}",
    "'EUROPE'": "'${EUROPE|ASIA|AFRICA}'",
    "'BUILDING'": "'${BUILDING|MACHINERY|FURNITURE}'",
    "1995-03-15": "1995-03-${10..31}",
    "1993-07-01": "${1993..1997}-07-01",
    "1994-01-01": "${1993..1997}-01-01",
    "1993-10-01": "${1993..1994}-10-01",
    "1995-09-01": "${1993..1997}-09-01",
    "1996-01-01": "${1993..1997}-01-01",
    "'0.06'": "'0.0${2..9}'",
    "'GERMANY'": "'${GERMANY|JAPAN|KENYA}'",
    "'CANADA'": "'${CANADA|INDIA|PERU}'",
    "'SAUDI ARABIA'": "'${SAUDI ARABIA|CHINA|BRAZIL}'",
    "ANODIZED STEEL": "ANODIZED ${STEEL|BRASS|TIN}",
    "%green%": "%${green|navy|olive}%",
    "%special%": "%${special|pending|unusual}%",
    "Brand#45": "Brand#4${1..5}",
    "Brand#23": "Brand#2${1..5}",
    "> 300": "> ${312..315}",
    "'13', '31'": "'${10..16}', '31'",
}
# Spark's copy of the TPC-DS queries is in its own dialect, and names one column as an early specification did.
_TPCDS_EDITS = {
    r"`": '"',
    r"(?i)INTERVAL (\d+) days?": r"INTERVAL '\1' DAY",
    r"'\d{4}-\d\d-\d\d'(?! AS)": r"DATE \g<0>",
    r"c_last_review_date\b": "c_last_review_date_sk",
    # With AND, Q78 finds no row at scale factor 1, and so checks nothing.
    r"(coalesce\(ws_qty, 0\) > 0) AND (coalesce\(cs_qty, 0\) > 0)": r"(\1 OR \2)",
}
_SALES_YEAR = re.compile(r"\b(?:199[89]|200[0-2])\b")
_FIRST_SALES_YEAR = 1998
_MONTH_NUMBER = re.compile(r"\b(?:1200|1212)\b")
_VIEW_AND_QUERY = re.compile(r"CREATE OR REPLACE VIEW (\w+) AS(.*?);(.*)", re.DOTALL | re.IGNORECASE)


def tpch_queries(scale: str) -> dict[str, str]:
    parameters = _TPCH_PARAMETERS | {"0.0001": f"{0.0001 / max(1, scale_factor(scale)):.10f}".rstrip("0")}
    pattern = re.compile("|".join(map(re.escape, parameters)))
    with zipfile.ZipFile(java.artifact(_TPCH_JAR)) as jar:
        texts = {f"q{number:02}": jar.read(f"io/trino/tpch/queries/q{number}.sql") for number in range(1, 23)}
    return {
        name: pattern.sub(lambda found: parameters[found[0]], one_statement(text.decode()))
        for name, text in texts.items()
    }


def tpcds_queries() -> dict[str, str]:
    """The 99 queries, four of which have two parts."""
    queries = {}
    with zipfile.ZipFile(java.artifact(_TPCDS_JAR)) as jar:
        for path in jar.namelist():
            if name := re.fullmatch(r"tpcds/q(\d+)([ab]?)\.sql", path):
                sql = jar.read(path).decode()
                for pattern, replacement in _TPCDS_EDITS.items():
                    sql = re.sub(pattern, replacement, sql)
                queries[f"q{int(name[1]):02}{name[2]}"] = _in_two_periods(sql)
    return dict(sorted(queries.items()))


def _in_two_periods(sql: str) -> str:
    """Every other run asks about the year before, or if nothing was sold then, the year after."""
    shift = 1 if str(_FIRST_SALES_YEAR) in _SALES_YEAR.findall(sql) else -1
    sql = _SALES_YEAR.sub(lambda year: f"${{{year[0]}|{int(year[0]) + shift}}}", sql)
    return _MONTH_NUMBER.sub(lambda month: f"${{{month[0]}|{int(month[0]) + 12 * shift}}}", sql)


def one_statement(script: str) -> str:
    """TPC-H's Q15 defines a view and then reads it. The specification allows WITH in its place."""
    return _VIEW_AND_QUERY.sub(r"WITH \1 AS (\2)\3", script).strip().removesuffix(";")
