"""The `[replicas]` section."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from engine.settings import Section
from gateway.addresses import SecureUrl

GatewayName = Annotated[str, StringConstraints(pattern="^[a-z0-9]{1,32}$")]


class ReplicaSettings(Section):
    peers: dict[GatewayName, SecureUrl] = Field({}, description="Each gateway's own address, by its `server.name`.")
    authority: Path | None = Field(None, description="Who signed their certificates, as PEM. Default: the system's.")
    certificate_name: str | None = Field(None, description="The name in their certificates. Default: each one's host.")
