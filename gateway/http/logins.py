"""The endpoints of the browser flow and the device flow, at the addresses where Trino has them."""

import re
import secrets

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from gateway.auth.credentials import AuthenticationError
from gateway.auth.interactive import LOGIN_SECONDS, DeviceCode, InteractiveLogins, handle_of
from gateway.configuration import RateSettings
from gateway.http.origin import origin_of, require_privacy
from gateway.http.responses import json_response
from gateway.rates import Rate

_COOKIE = "floegate_login"
_SECRET = re.compile(r"[0-9a-f]{64}")
_LOGIN_ID = re.compile(rf"{_SECRET.pattern}(_[a-z0-9]{{1,32}})?")
_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


class LoginPages:
    def __init__(self, logins: InteractiveLogins, rates: RateSettings, id_suffix: str) -> None:
        self._id_suffix = id_suffix
        self._logins = logins
        self._rate = Rate(rates.login_pages_per_address, "Too many logins from this address")

    def routes(self) -> list[Route]:
        routes = [
            Route("/oauth2/token/{secret}", self._wait, methods=["GET"]),
            Route("/oauth2/token/{secret}", self._acknowledge, methods=["DELETE"]),
        ]
        if self._logins.settings.browser:
            routes.append(Route("/oauth2/token/initiate/{secret}", self._begin_in_browser))
            routes.append(Route("/oauth2/callback", self._finish_in_browser))
        if self._logins.settings.device:
            routes.append(Route("/oauth2/device/{secret}", self._show_device_code))
            routes.append(Route("/oauth2/device", self._give_device_code, methods=["POST"]))
        return routes

    def challenge(self, request: Request) -> str:
        login_id, base = secrets.token_hex(32) + self._id_suffix, f"{origin_of(request).base_url}/oauth2"
        start = "token/initiate" if self._logins.settings.browser else "device"
        return (
            f'Bearer x_redirect_server="{base}/{start}/{handle_of(login_id)}", x_token_server="{base}/token/{login_id}"'
        )

    async def _wait(self, request: Request) -> Response:
        await self._admit(request)
        login_id = _secret(request)
        outcome = await self._logins.outcome(login_id)
        return await json_response(request, outcome or {"nextUri": _waiting_uri(request, login_id)})

    async def _acknowledge(self, request: Request) -> Response:
        """A token is forgotten as it is handed over, so there is nothing left to delete."""
        return Response(status_code=204)

    async def _begin_in_browser(self, request: Request) -> Response:
        await self._admit(request)
        base_url = origin_of(request).base_url
        # One that the browser already has is kept, so that logins in two tabs do not undo each other.
        cookie = request.cookies.get(_COOKIE, "")
        cookie = cookie if _SECRET.fullmatch(cookie) else secrets.token_hex(32)
        address = await self._logins.begin_in_browser(_secret(request), f"{base_url}/oauth2/callback", cookie)
        response = RedirectResponse(address, 303, _PRIVATE)
        is_secure = base_url.startswith("https:")
        response.set_cookie(_COOKIE, cookie, LOGIN_SECONDS, path="/oauth2", secure=is_secure, httponly=True)
        return response

    async def _finish_in_browser(self, request: Request) -> Response:
        await self._admit(request)
        query = request.query_params
        try:
            await self._logins.finish_in_browser(
                query.get("state", ""), request.cookies.get(_COOKIE, ""), query.get("code")
            )
        except AuthenticationError as error:
            raise HTTPException(400, str(error)) from None
        return PlainTextResponse("You are logged in to Floegate, and can close this window.", headers=_PRIVATE)

    async def _show_device_code(self, request: Request) -> Response:
        code = await self._begin_on_device(request, _secret(request))
        text = f"To log in, open {code.verification_uri} on any device and enter {code.user_code}\n"
        if code.verification_uri_complete:
            return PlainTextResponse(text, 303, _PRIVATE | {"Location": code.verification_uri_complete})
        return PlainTextResponse(text, headers=_PRIVATE)

    async def _give_device_code(self, request: Request) -> Response:
        login_id = secrets.token_hex(32) + self._id_suffix
        code = await self._begin_on_device(request, handle_of(login_id))
        document = {
            "verificationUri": code.verification_uri_complete or code.verification_uri,
            "userCode": code.user_code,
            "nextUri": _waiting_uri(request, login_id),
        }
        return await json_response(request, document)

    async def _begin_on_device(self, request: Request, handle: str) -> DeviceCode:
        await self._admit(request)
        try:
            return await self._logins.begin_on_device(handle)
        except AuthenticationError as error:
            raise HTTPException(400, str(error)) from None

    async def _admit(self, request: Request) -> None:
        require_privacy(request)
        await self._rate.count(origin_of(request).address)


def _secret(request: Request) -> str:
    secret: str = request.path_params["secret"]
    if not _LOGIN_ID.fullmatch(secret):
        raise HTTPException(404, "Login not found")
    return secret


def _waiting_uri(request: Request, login_id: str) -> str:
    return f"{origin_of(request).base_url}/oauth2/token/{login_id}"
