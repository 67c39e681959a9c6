"""The `[flight]` part of the configuration."""

from pydantic import ByteSize, Field

from engine.settings import Section


class FlightSettings(Section):
    enabled: bool = Field(True, description="Serve Arrow Flight SQL, with the server's TLS.")
    beyond_loopback: bool = Field(False, description="Listen on `server.host` even with no client certificates.")
    port: int = Field(50051, ge=0, le=65535, description="0 picks a free one.")
    max_upload: ByteSize = Field(ByteSize(64 * 2**30), description="The Arrow data that one statement may bring.")
