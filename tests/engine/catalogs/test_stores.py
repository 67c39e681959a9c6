import pytest

from compat.errors import TrinoError
from engine.catalogs.keys import StorageKeys
from engine.catalogs.storage import Storage, canonical

AZURE = "abfss://lake@acme.dfs.core.windows.net"


def spark_config(location, config):
    return Storage(location, StorageKeys(config)).spark_config


@pytest.mark.parametrize(
    ("location", "key"),
    [("s3://b/t", "s3.access-key-id"), ("gs://b/t", "gcs.oauth2.token"), (AZURE, "adls.auth.shared-key.account.key")],
)
def test_no_client_is_left_to_find_the_machines_credentials_or_told_what_to_load(location, key):
    sent = {"adls.token-credential-provider": "a.B", "gcs.impersonate.service-account": "x", "io-impl": "a.B"}
    config = spark_config(location, sent)
    assert config[key] == "none"
    assert not sent.items() & config.items()


def test_an_azure_token_goes_only_to_its_own_account():
    vended = {"adls.sas-token.acme.dfs.core.windows.net": "sig=1"}
    assert spark_config(AZURE, vended).items() >= vended.items()
    assert "sig=1" not in spark_config(AZURE.replace("acme", "acm"), vended).values()
    with pytest.raises(TrinoError, match="not supported"):
        spark_config("abfss://lake@acme.dfs.example.com/t", vended)


def test_every_spelling_of_a_file_is_the_same_file():
    assert canonical("wasbs://lake@acme.blob.core.windows.net//t/a/") == canonical(f"{AZURE}/t/a") == f"{AZURE}/t/a"
    assert canonical("gs://lake/t//a") == "gs://lake/t/a"
