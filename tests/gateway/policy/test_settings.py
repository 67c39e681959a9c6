import pytest

from engine.settings import SetupError
from gateway.configuration import load_settings

KEY = 'sha256 = "{}"'.format


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[policy]", "exactly one"),
        ('[policy.built_in]\n[policy.cedar]\npolicies = "x"', "exactly one"),
        ('[policy.built_in]\ndatabase = "mysql://me:hunter2@db/x"', "must start with postgresql://"),
        ('[policy.opa]\nuri = "http://opa.example.com/v1/data/trino/allow"', "https"),
        (
            f"[policy.built_in]\n[auth.api_keys.etl]\n{KEY('0' * 64)}\n[auth.api_keys.ETL]\n{KEY('1' * 64)}",
            "only in case",
        ),
    ],
)
def test_what_is_refused(tmp_path, text, reason):
    (tmp_path / "floegate.toml").write_text(text)
    with pytest.raises(SetupError, match=reason) as raised:
        load_settings(tmp_path / "floegate.toml")
    assert "hunter2" not in str(raised.value)


def test_the_built_in_policy_from_the_environment(monkeypatch):
    monkeypatch.setenv("FLOEGATE_POLICY__BUILT_IN", "{}")
    assert load_settings(None).policy.built_in.database is None
