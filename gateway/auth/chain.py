"""The configured ways in, tried in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from compat.errors import ErrorCode, TrinoError
from engine.request import Identity
from gateway.auth.announcing import LoginAnnouncer
from gateway.auth.credentials import AuthenticationError, Authenticator, Credentials
from gateway.auth.settings import AuthSettings
from gateway.rates import LoginThrottle

if TYPE_CHECKING:
    from gateway.auth.bearer import JwtAuthenticator
    from gateway.auth.impersonation import Impersonation
    from gateway.auth.interactive import InteractiveLogins


class ImpersonationError(TrinoError):
    def __init__(self, actor: Identity, user: str, detail: str = "") -> None:
        reason = f"Access Denied: User {actor.name} cannot impersonate user {user}{detail}"
        super().__init__(ErrorCode.PERMISSION_DENIED, reason)
        self.actor = actor


@dataclass(frozen=True, slots=True)
class AuthChain:
    authenticators: Sequence[Authenticator]
    settings: AuthSettings
    throttle: LoginThrottle
    bearer: "JwtAuthenticator | None" = None
    interactive: "InteractiveLogins | None" = None
    impersonation: "Impersonation | None" = None
    announcer: LoginAnnouncer | None = None

    async def authenticate(self, credentials: Credentials) -> Identity:
        """Raises AuthenticationError, ProviderUnavailableError or TooManyRequestsError."""
        try:
            for authenticator in self.authenticators:
                if identity := await authenticator.authenticate(credentials):
                    if self.announcer:
                        self.announcer.accepted(credentials, identity)
                    is_admin = identity.is_admin or identity.is_among(self.settings.admins)
                    return replace(identity, is_admin=is_admin, address=credentials.address)
            raise AuthenticationError("Unauthorized")
        except AuthenticationError:
            if credentials.scheme and self.settings.is_enabled:
                await self.throttle.count_failure(credentials.address)
                if self.announcer:
                    self.announcer.refused(credentials)
            raise

    async def act_as(self, actor: Identity, login_name: str | None, claimed_users: Sequence[str]) -> Identity:
        """The first of the claimed users, who is the actor unless a rule allows another.

        Raises ImpersonationError or ProviderUnavailableError.
        """
        if not self.settings.is_enabled:
            return actor
        label, _, plain_name = actor.name.partition("/")
        own_names = {actor.name, login_name, plain_name if label in self.settings.issuers else None}
        allows = partial(self._allows, actor)
        for user in claimed_users:
            if user not in own_names and not allows(user):
                raise ImpersonationError(actor, user)
        if not claimed_users or claimed_users[0] in own_names or self.impersonation is None:
            return replace(actor, may_impersonate=allows)
        try:
            identity = await self.impersonation.become(actor, claimed_users[0])
        except AuthenticationError as error:
            raise ImpersonationError(actor, claimed_users[0], f": {error}") from None
        is_admin = actor.is_admin and identity.is_among(self.settings.admins)
        identity = replace(identity, actor=actor.name, actor_roles=actor.roles)
        return replace(identity, is_admin=is_admin, may_impersonate=allows, address=actor.address)

    def _allows(self, actor: Identity, user: str) -> bool:
        return user == actor.name or (self.impersonation is not None and self.impersonation.allows(actor, user))
