"""Builds the chain of ways in that the configuration asks for."""

from gateway.auth.accounts import AnonymousAuthenticator, ApiKeyAuthenticator, CertificateAuthenticator
from gateway.auth.basic import BasicLogins, ClientCredentialsAuthenticator, PasswordAuthenticator
from gateway.auth.bearer import JwtAuthenticator
from gateway.auth.chain import AuthChain
from gateway.auth.credentials import Authenticator
from gateway.auth.grants import TokenEndpoint
from gateway.auth.impersonation import Impersonation
from gateway.auth.interactive import InteractiveLogins
from gateway.auth.provider import OAuthClient, Provider
from gateway.auth.sessions import Sessions
from gateway.auth.settings import AuthSettings
from gateway.auth.tokens import AudienceExchange
from gateway.auth.verifier import Verifier
from gateway.rates import LoginThrottle


def assemble_chain(settings: AuthSettings, throttle: LoginThrottle, ignores_case: bool) -> AuthChain:
    """A policy `ignores_case` in names, and then two ways of logging in must not differ by that alone."""
    verifier, login = Verifier(settings, ignores_case), settings.login
    provider = Provider(settings.jwt) if settings.jwt else None
    secret = login.client_secret.get_secret_value() if login and login.client_secret else None
    client = OAuthClient(login.client_id, secret) if login else None
    exchange = AudienceExchange(provider, client) if provider and client else None
    endpoint = TokenEndpoint(provider, verifier, exchange) if provider else None

    ways: list[Authenticator] = [ApiKeyAuthenticator(settings.api_keys, endpoint)]
    bearer = interactive = impersonation = None
    if login and client and endpoint:
        sessions = Sessions(login.idle_seconds, login.max_seconds)
        basic = BasicLogins(sessions, throttle)
        ways.append(ClientCredentialsAuthenticator(login.service_clients, endpoint, basic))
        if login.password:
            ways.append(PasswordAuthenticator(client, login.scope, endpoint, basic))
        if login.browser or login.device:
            ways.append(interactive := InteractiveLogins(login, client, endpoint, sessions))
        impersonation = Impersonation(settings.impersonation, client, endpoint, sessions)
    if settings.jwt or settings.issuers:
        ways.append(bearer := JwtAuthenticator(verifier, exchange))
    ways.append(CertificateAuthenticator(settings.certificates, endpoint))
    if settings.anonymous:
        ways.append(AnonymousAuthenticator(settings.anonymous))
    return AuthChain(ways, settings, throttle, bearer, interactive, impersonation)
