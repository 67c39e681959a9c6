"""dbt's `grants`, run by a user who may only create in one schema."""

import json
import subprocess

import pytest

from tests.stack.guarded import BUILT_IN, guarded_server
from tests.tools import environments

pytestmark = pytest.mark.services

MODELS = {"a_table": "table", "a_view": "view", "growing": "incremental"}
QUERY = "SELECT * FROM (VALUES 1, 2) AS numbers (x)"


def test_grants_are_given_kept_and_taken_back(tmp_path):
    with guarded_server(tmp_path / "server", BUILT_IN) as server:
        root, etl, ann, bob = (server.user(name).but(schema="mart") for name in ("root", "etl", "ann", "bob"))
        root("CREATE SCHEMA mart", "GRANT CREATE ON SCHEMA mart TO etl")
        (tmp_path / "models").mkdir()
        for name, kind in MODELS.items():
            (tmp_path / "models" / f"{name}.sql").write_text(f"{{{{ config(materialized='{kind}') }}}}\n{QUERY}")
        # dbt's `jwt` method insists on https.
        output = {"type": "trino", "method": "none", "user": "etl", "host": "127.0.0.1", "port": server.port}
        output |= {"database": "iceberg", "schema": "mart", "threads": 3}
        output["http_headers"] = {"Authorization": f"Bearer {etl.options['token']}"}
        (tmp_path / "profiles.yml").write_text(json.dumps({"mart": {"target": "t", "outputs": {"t": output}}}))

        def run(grants):
            project = {"name": "mart", "profile": "mart", "flags": {"send_anonymous_usage_stats": False}}
            (tmp_path / "dbt_project.yml").write_text(json.dumps({**project, "models": {"+grants": grants}}))
            command = [*environments.variables(), environments.dbt(), "run"]
            outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
            assert outcome.returncode == 0, outcome.stdout + outcome.stderr
            return root("SELECT table_name, grantee, privilege_type FROM information_schema.table_privileges")

        given = [("ann", "INSERT"), ("ann", "SELECT"), ("bob", "SELECT")]
        assert run({"select": ["ann", "bob"], "insert": ["ann"]}) == [
            [name, *each] for name in MODELS for each in given
        ]
        root("CREATE POLICY odd ON a_table FILTER (x = 1) TO bob")
        assert run({"select": ["bob"]}) == [[name, "bob", "SELECT"] for name in MODELS]
        assert [bob(f"SELECT count(*) FROM {name}") for name in MODELS] == [[[1]], [[2]], [[4]]]
        assert {ann.outcome(f"SELECT count(*) FROM {name}") for name in MODELS} == {"PERMISSION_DENIED"}
