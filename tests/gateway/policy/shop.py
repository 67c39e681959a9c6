"""One policy, written for each source, and what its users get."""

from pathlib import Path

REGO = Path(__file__).with_suffix(".rego").read_text()
CEDAR = Path(__file__).with_suffix(".cedar")
SQL = [
    "CREATE ROLE analysts",
    "CREATE ROLE clerks",
    "GRANT SELECT ON people TO ROLE analysts",
    "DENY SELECT (salary) ON people TO ROLE analysts",
    "GRANT INSERT ON people TO ROLE clerks",
    "CREATE POLICY own_regions ON people FILTER (region IN (SELECT region FROM regions)) TO ROLE analysts",
    "CREATE POLICY positive ON people FILTER (id > 0) TO ROLE analysts",
    "CREATE POLICY short_ssn ON people MASK ssn WITH ('***' || substr(ssn, -2)) TO ROLE analysts",
]

TABLES = [
    "CREATE SCHEMA shop",
    "CREATE SCHEMA vault",
    "CREATE TABLE regions AS SELECT 'eu' AS region",
    "CREATE TABLE people (id integer, region varchar, ssn varchar, salary integer)",
    "INSERT INTO people VALUES (0, 'eu', '1100', 1), (1, 'eu', '1101', 2), (2, 'us', '1102', 3), (3, 'eu', '1103', 4)",
]

ROLES = {"root": (), "ana": ("analysts",), "carl": ("analysts", "clerks"), "otto": ()}
DENIED = "PERMISSION_DENIED"
ANSWERS = [
    ("root", "SELECT count(*), max(ssn), sum(salary) FROM people", [[4, "1103", 10]]),
    ("ana", "SELECT id, ssn FROM people ORDER BY id", [[1, "***01"], [3, "***03"]]),
    ("ana", "SELECT count(*) FROM people", [[2]]),
    ("ana", "SELECT id FROM people WHERE ssn = '1101'", []),
    ("ana", "SELECT * FROM people", DENIED),
    ("ana", "SELECT id FROM people WHERE salary > 1", DENIED),
    ("ana", "SELECT * FROM regions", DENIED),
    ("ana", "SELECT * FROM tpch.tiny.region", DENIED),
    ("ana", "SHOW CATALOGS", [["iceberg"], ["system"]]),
    ("ana", "SHOW SCHEMAS", [["information_schema"], ["shop"]]),
    ("ana", "SHOW TABLES", [["people"]]),
    ("ana", "SHOW TABLES FROM vault", DENIED),
    ("ana", "DESCRIBE people", [["id", "integer", "", ""], ["region", "varchar", "", ""], ["ssn", "varchar", "", ""]]),
    ("ana", "SELECT count(*) FROM information_schema.columns WHERE table_schema = 'shop'", [[3]]),
    ("ana", "INSERT INTO people VALUES (4, 'eu', '1104', 5)", DENIED),
    ("carl", "DELETE FROM people", DENIED),
    ("carl", "UPDATE people SET id = 9", DENIED),
    ("carl", "DROP TABLE people", DENIED),
    ("carl", "ALTER TABLE people RENAME COLUMN ssn TO open", DENIED),
    ("carl", "ALTER TABLE people EXECUTE optimize", DENIED),
    ("carl", "CREATE TABLE copy AS SELECT id FROM people", DENIED),
    ("otto", "SELECT 1", [[1]]),
    ("otto", "SELECT id FROM people", DENIED),
    ("otto", "SHOW CATALOGS", [["system"]]),
]


def answers(user):
    """`user` gives a User by name."""
    return [(name, sql, user(name).outcome(sql)) for name, sql, _ in ANSWERS]
