"""Who may ask what. It is settled from the headers, before any of a request's body is read."""

import hmac
import time
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tiebreak.web.errors import is_for_programs, refusal

MAX_BODY_BYTES = 100_000_000
SESSION_SECONDS = 14 * 24 * 3600

_OPEN_PATHS = ("/health", "/login", "/openapi.json")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    # With no-referrer, browsers would send our own forms with `Origin: null`.
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Token:
    """The server's token, and the browser sessions that stand in for it."""

    def __init__(self, token: str) -> None:
        self._key = token.encode()
        # Browsers share cookies between ports, so two servers need two names.
        self.cookie = f"tiebreak-{self._sign('cookie')[:4]}"

    def matches(self, given: str) -> bool:
        return hmac.compare_digest(self._sign(given.strip()), self._sign(self._key.decode()))

    def new_session(self) -> str:
        return self._session(str(int(time.time()) + SESSION_SECONDS))

    def accepts(self, session: str) -> bool:
        ends = session.partition(".")[0]
        is_ours = hmac.compare_digest(session.encode(), self._session(ends).encode())
        return is_ours and int(ends) > time.time()

    def _session(self, ends: str) -> str:
        return f"{ends}.{self._sign(f'session {ends}')}"

    def _sign(self, text: str) -> str:
        return hmac.new(self._key, text.encode(errors="replace"), "sha256").hexdigest()


class Guard:
    """Everything needs the token unless it is listed as open. A session opens only the pages."""

    def __init__(self, app: ASGIApp, token: Token) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = (b"cache-control", b"max-age=31536000" if is_static else b"no-store")
                message["headers"] = [*message["headers"], *_HEADERS, caching]
            await send(message)

        refused = None if is_static else self._refuse(Request(scope))
        return await (refused or self._app)(scope, receive, send_with_headers)

    def _refuse(self, request: Request) -> Response | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and self._token.matches(given)):
            if _is_from_another_site(request):
                return refusal(request, 403, "Another site made this request, so it was refused.")
            if request.scope["path"] not in _OPEN_PATHS and not self._is_signed_in(request):
                return _ask_for_token(request)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return refusal(
                request,
                413,
                f"A request may hold {MAX_BODY_BYTES // 10**6} MB. Upload the file gzipped, "
                "or use `tiebreak submit`.",
            )
        return None

    def _is_signed_in(self, request: Request) -> bool:
        session = request.cookies.get(self._token.cookie, "")
        return not is_for_programs(request) and self._token.accepts(session)


def _is_from_another_site(request: Request) -> bool:
    """SameSite does not tell ports apart, so ask the browser. Following a link is allowed."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not is_link
    # Browsers send the header above only over HTTPS and to loopback.
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _ask_for_token(request: Request) -> Response:
    if request.method == "GET" and not is_for_programs(request):
        wanted = {"next": path} if (path := request.url.path) != "/" else {}
        return RedirectResponse(f"/login?{urlencode(wanted)}".rstrip("?"), 303)
    message = "Send the server's token as `Authorization: Bearer TOKEN`."
    response = refusal(request, 401, message if is_for_programs(request) else "Sign in again.")
    response.headers["www-authenticate"] = "Bearer"
    return response
