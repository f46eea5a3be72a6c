"""The way to every provider: a request in, and one attempt's response out."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tiebreak.providers.endpoint import CallFailedError
from tiebreak.review.calls import Request, Response
from tiebreak.review.settings import split_model
from tiebreak.settings import Credentials

if TYPE_CHECKING:
    from tiebreak.providers.chat import Chat
    from tiebreak.providers.claude import Claude


class Gateway:
    """One serves any number of greenlets or threads."""

    def __init__(self, credentials: Mapping[str, Credentials]) -> None:
        self._credentials = credentials
        self._apis: dict[str, Claude | Chat] = {}
        self._starting = threading.Lock()

    def call(self, request: Request) -> Response:
        """Makes one attempt. Whatever a provider or the network does comes back as a failure.

        `request.timeout` bounds each silence; the caller bounds the whole, and may interrupt.
        """
        try:
            api = self._api(split_model(request.model)[0])
        except CallFailedError as error:
            return Response(failure=error.failure)
        try:
            return api.call(request)
        except Exception as error:
            return api.endpoint.failed(error)

    def close(self) -> None:
        while self._apis:
            self._apis.popitem()[1].endpoint.close()

    def _api(self, provider: str) -> "Claude | Chat":
        if provider not in self._apis:
            with self._starting:
                if provider not in self._apis:
                    credentials = self._credentials.get(provider, Credentials())
                    self._apis[provider] = _start(provider, credentials)
        return self._apis[provider]


def _start(provider: str, credentials: Credentials) -> "Claude | Chat":
    if provider == "anthropic":
        from tiebreak.providers.claude import Claude

        return Claude(credentials)
    from tiebreak.providers.chat import Chat

    return Chat(provider, credentials)
