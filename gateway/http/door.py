"""What every endpoint that needs a user does first."""

from collections.abc import Sequence
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from engine.request import Identity
from gateway.auth.announcing import LoginAnnouncer
from gateway.auth.chain import AuthChain
from gateway.auth.credentials import AuthenticationError, Credentials
from gateway.auth.local import LocalAuthenticator
from gateway.configuration import Settings
from gateway.http.origin import origin_of, require_privacy
from gateway.queries.events import Events
from gateway.rates import LoginThrottle, RequestRates

_BASIC = 'Basic realm="Trino"'
_BEARER = 'Bearer realm="Trino", token_type="JWT"'


class Door:
    def __init__(self, settings: Settings, events: Events) -> None:
        self._rates = RequestRates(settings.rates)
        self._chain = replace(_chain(settings), announcer=LoginAnnouncer(events))
        self._logins = None
        if self._chain.interactive:
            from gateway.http.logins import LoginPages

            self._logins = LoginPages(self._chain.interactive, settings.rates, settings.id_suffix)
        self.routes = self._logins.routes() if self._logins else []

    async def admit(self, request: Request, claimed_users: Sequence[str]) -> Identity:
        """Who the request acts as. Raises TrinoError, and what the application answers with a 4xx."""
        origin, authorization = origin_of(request), request.headers.get("authorization", "")
        if authorization:
            require_privacy(request)
        user = claimed_users[0] if claimed_users else None
        credentials = Credentials.parse(authorization, user, origin.address, origin.certificate)
        identity = await self._chain.authenticate(credentials)
        await self._rates.count(identity)
        return await self._chain.act_as(identity, credentials.login_name, claimed_users)

    def notice(self, request: Request) -> None:
        """Some clients send their newest token as they fetch pages."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if self._chain.bearer and scheme.lower() == "bearer" and origin_of(request).is_private:
            self._chain.bearer.notice(token.strip())

    async def challenge(self, request: Request, error: AuthenticationError) -> Response:
        settings, login = self._chain.settings, self._chain.settings.login
        takes_basic = (
            not settings.is_enabled or settings.api_keys or (login and (login.password or login.service_clients))
        )
        challenges = [_BASIC] if takes_basic else []
        if self._logins and origin_of(request).is_private:
            challenges.append(self._logins.challenge(request))
        if settings.is_enabled:
            challenges.append(_BEARER)
        response = PlainTextResponse(str(error), 401)
        for challenge in challenges:
            response.headers.append("WWW-Authenticate", challenge)
        return response


def _chain(settings: Settings) -> AuthChain:
    throttle = LoginThrottle(settings.rates)
    if not settings.auth.is_enabled:
        return AuthChain([LocalAuthenticator()], settings.auth, throttle)
    # Imported here because its libraries would slow every start.
    from gateway.auth.assembly import assemble_chain

    return assemble_chain(settings.auth, throttle, ignores_case=settings.policy is not None)
