"""Which requests count as logins, given that every request carries credentials."""

from cachetools import TTLCache

from engine.request import Identity
from gateway.auth import api_keys
from gateway.auth.credentials import Credentials
from gateway.queries.events import Events, Login

_REPEAT_SECONDS = 1800
_LOGINS_KEPT = 20_000


class LoginAnnouncer:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._recent: TTLCache[tuple[str, ...], bool] = TTLCache(_LOGINS_KEPT, _REPEAT_SECONDS)

    def accepted(self, credentials: Credentials, identity: Identity) -> None:
        method = _method(credentials)
        if (key := (*identity.key, credentials.address, method)) not in self._recent:
            self._recent[key] = True
            self._events.publish(Login(identity.without_credentials(), credentials.address, method))

    def refused(self, credentials: Credentials) -> None:
        """Without the name, which is sometimes a password typed in the wrong place."""
        self._events.publish(Login(None, credentials.address, _method(credentials)))


def _method(credentials: Credentials) -> str:
    if credentials.secret.startswith(api_keys.PREFIX):
        return "api-key"
    if credentials.secret:
        return "password" if credentials.scheme == "basic" else "token"
    return "certificate" if credentials.certificate else "none"
