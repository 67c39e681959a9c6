"""The secrets that CREATE SECRET makes, and what each gives a catalog."""

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from engine.catalogs import keys, stores
from engine.catalogs.shared_keys import GCS_ACCOUNT_KEY
from engine.settings import Section

# For each type: the sets of options of which it needs one, and the options that it may have besides.
_OPTIONS: dict[str, tuple[list[set[str]], set[str]]] = {
    "bearer": ([{"token"}], set()),
    "basic": ([{"username", "password"}], set()),
    "aws": ([{"key_id", "secret"}], {"session_token", "region", "endpoint"}),
    "azure": ([{"account_name", "account_key"}, {"account_name", "sas_token"}], {"endpoint"}),
    "gcs": ([{"token"}, {"service_account_key"}], {"endpoint"}),
}


class Secret(Section):
    type: Literal["bearer", "basic", "aws", "azure", "gcs"]
    scope: str | None = Field(None, min_length=1, description="The start of the addresses of files that it is for.")
    token: SecretStr | None = None
    username: str | None = None
    password: SecretStr | None = None
    key_id: str | None = None
    secret: SecretStr | None = None
    session_token: SecretStr | None = None
    region: str | None = Field(None, pattern="^[a-z0-9-]+$")
    endpoint: str | None = Field(None, pattern=r"^https?://[^/\s]")
    account_name: str | None = Field(None, pattern="^[a-z0-9]+$")
    account_key: SecretStr | None = None
    sas_token: SecretStr | None = None
    service_account_key: SecretStr | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        choices, optional = _OPTIONS[self.type]
        if self.revealed().keys() - {"type", "scope", *optional} not in choices:
            needed = ", or else ".join(" and ".join(sorted(choice)).upper() for choice in choices)
            others = ", ".join(sorted({"scope", *optional})).upper()
            raise ValueError(f"a secret of type {self.type} needs {needed}, and takes nothing more but {others}")
        # It goes into a header.
        if self.token and not all(" " < letter < "\x7f" for letter in self.token.get_secret_value()):
            raise ValueError("a token must be printable ASCII with no spaces")
        return self

    def revealed(self) -> dict[str, str]:
        return {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value for name, value in self if value
        }

    def login(self) -> dict[str, str]:
        """As the keys of `SharedSettings`."""
        names = {"key_id": "access_key_id", "secret": "secret_access_key"}
        return self._renamed(names | {name: name for name in ("token", "username", "password", "session_token")})

    def storage(self) -> dict[str, str]:
        """As Iceberg's settings. Empty for a type that no storage takes."""
        if self.type == "aws":
            names = {"key_id": keys.ACCESS_KEY, "secret": keys.SECRET_KEY, "session_token": keys.SESSION_TOKEN}
            settings = self._renamed(names | {"region": "client.region", "endpoint": "s3.endpoint"})
            return settings | ({"s3.path-style-access": "true"} if self.endpoint else {})
        if self.type == "azure":
            names = {"account_name": stores.AZURE_ACCOUNT, "account_key": stores.AZURE_KEY}
            names["sas_token"] = f"{stores.AZURE_SAS_TOKEN}.{self.account_name}"
            return self._renamed(names | {"endpoint": f"{stores.AZURE_ENDPOINT}.{self.account_name}"})
        names = {"token": keys.GCS_TOKEN, "service_account_key": GCS_ACCOUNT_KEY, "endpoint": stores.GCS_ENDPOINT}
        return self._renamed(names) if self.type == "gcs" else {}

    def _renamed(self, names: dict[str, str]) -> dict[str, str]:
        return {names[name]: value for name, value in self.revealed().items() if name in names}
