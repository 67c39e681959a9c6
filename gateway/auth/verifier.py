"""Checks a JWT, and reads from it who the user is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from jose import jwt
from jose.exceptions import ExpiredSignatureError, JOSEError

from compat.context import claim_at
from engine.request import Identity
from gateway.auth.credentials import AuthenticationError
from gateway.auth.keys import ALGORITHMS, IssuerKeys
from gateway.auth.provider import Provider
from gateway.auth.settings import AuthSettings, JwtSettings

_MAX_TOKEN_LENGTH = 64 * 2**10
# Without `require_aud`, python-jose accepts a token that names no audience.
_CHECKS = {"require_aud": True, "require_exp": True, "require_iss": True, "require_sub": True, "verify_at_hash": False}
# python-jose lets these out when a claim has the wrong type.
_MALFORMED = (JOSEError, ValueError, TypeError, OverflowError, RecursionError, KeyError)


@dataclass(frozen=True, slots=True)
class Verified:
    identity: Identity
    token: str = field(repr=False)
    expires: float  # As `time.time` counts.


@dataclass(frozen=True, slots=True)
class _Issuer:
    settings: JwtSettings
    keys: IssuerKeys
    prefix: str  # Of its users' names and roles.


class Verifier:
    """No two issuers or accounts can give the same name, and no further issuer can give a role of another."""

    def __init__(self, settings: AuthSettings, ignores_case: bool) -> None:
        issuers = {f"{label}/": each for label, each in settings.issuers.items()}
        self._compared: Callable[[str], str] = str.lower if ignores_case else str
        self._prefixes = tuple(map(self._compared, issuers))
        self._account_names = frozenset(map(self._compared, settings.account_names))
        if settings.jwt:
            issuers[""] = settings.jwt
        self._issuers = {
            each.issuer: _Issuer(each, IssuerKeys(Provider(each)), prefix) for prefix, each in issuers.items()
        }

    async def verify(self, token: str) -> Verified:
        """Raises AuthenticationError or ProviderUnavailableError."""
        if len(token) > _MAX_TOKEN_LENGTH:
            raise AuthenticationError("The token is too long")
        try:
            issuer = self._issuers[jwt.get_unverified_claims(token)["iss"]]
            claims = await _verified_claims(token, issuer)
            expires = float(claims["exp"])
        except ExpiredSignatureError:
            raise AuthenticationError("The token has expired") from None
        except _MALFORMED:
            raise AuthenticationError("The token's form, signature, issuer, audience or dates are not valid") from None
        return Verified(self._identity(issuer, claims), token, expires)

    def _identity(self, issuer: _Issuer, claims: dict[str, Any]) -> Identity:
        name = claim_at(claims, issuer.settings.name_claim) or claims["sub"]
        if not claims["sub"] or not isinstance(name, str):
            raise AuthenticationError("The token names no user")
        if not self._may_give(issuer, name):
            raise AuthenticationError("The token's user name belongs to another way of logging in")
        claimed = claim_at(claims, issuer.settings.roles_claim)
        roles = frozenset(
            issuer.prefix + role
            for role in (claimed if isinstance(claimed, list) else [claimed])
            if isinstance(role, str) and self._may_give(issuer, role)
        )
        return Identity(issuer.settings.issuer, claims["sub"], issuer.prefix + name, roles, claims=claims)

    def _may_give(self, issuer: _Issuer, name: str) -> bool:
        name = self._compared(name)
        return bool(issuer.prefix) or not (name in self._account_names or name.startswith(self._prefixes))


async def _verified_claims(token: str, issuer: _Issuer) -> Any:
    header = jwt.get_unverified_header(token)
    # No extension is understood, so none that is critical may be accepted.
    if header.get("alg") not in ALGORITHMS or "crit" in header:
        raise AuthenticationError(f"The token must be signed with one of {', '.join(ALGORITHMS)}")
    keys = await issuer.keys.find(header.get("kid"), header["alg"])
    if not keys:
        raise AuthenticationError("The token is not signed with a key of the issuer")
    return jwt.decode(token, keys, [header["alg"]], _CHECKS, issuer.settings.audience, issuer.settings.issuer)
