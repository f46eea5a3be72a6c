"""Providers' errors as our kinds of failure, each with what to do about it."""

import re
from dataclasses import dataclass
from typing import Any

from tiebreak.review.calls import Failure, FailureKind
from tiebreak.settings import provider_variables

CUT_OFF = Failure(FailureKind.CUT_OFF, "the reply was cut off at its token limit")

_NO_CREDIT = re.compile(
    r"spend_limit|usage_limit|insufficient_quota|credit_balance|billing_error|billing_hard_limit"
    r"|you have reached your specified|credit balance is too low|credits are depleted",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[ _]key", re.IGNORECASE)
_TOO_LARGE = re.compile(
    r"(prompt|input) is too long|request[ _]too[ _]large|context[ _](length|size|window|limit)"
    r"|input token count|string_above_max_length",
    re.IGNORECASE,
)
_REFUSED = re.compile(r"invalid_prompt|content[ _]filter|_policy\b", re.IGNORECASE)
_BAD_MODEL = re.compile(
    r"thinking|effort|output_config|response_format|schema|structured output|data retention"
    r"|max_(completion_)?tokens|model_not_found|invalid model|model name|model:",
    re.IGNORECASE,
)
# An error inside a stream, a batch or an HTTP 200 has a type and no status of its own.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


@dataclass(frozen=True, slots=True)
class ApiError:
    status: int
    # The error's type and code, in whichever members the provider keeps them.
    labels: str
    message: str

    @classmethod
    def read(cls, body: Any, status: int | None = None) -> "ApiError":
        """`body` is decoded JSON of any shape, or text."""
        error = body[0] if isinstance(body, list) and body else body
        while isinstance(error, dict) and error.get("error"):
            error = error["error"]
        if not isinstance(error, dict):
            return cls(status or 500, "", str(error))
        details = error.get("details")
        code = details.get("error_code") if isinstance(details, dict) else error.get("code")
        own_status = code if isinstance(code, int) else _STATUS_OF_TYPE.get(str(error.get("type")))
        return cls(
            status or own_status or 500,
            f"{error.get('type')} {code}",
            str(error.get("message") or error),
        )

    @property
    def kind(self) -> FailureKind:
        status, words = self.status, f"{self.labels} {self.message}"
        if status >= 500 or status in (408, 409):
            return FailureKind.UNAVAILABLE
        if status == 402 or _NO_CREDIT.search(words):
            return FailureKind.NO_CREDIT
        if status == 429:
            # OpenAI's answer to one request that is larger than a whole minute's limit.
            never_fits = self.message.startswith("Request too large")
            return FailureKind.TOO_LARGE if never_fits else FailureKind.THROTTLED
        if status < 400 or status in (404, 405) or "model_not_found" in self.labels:
            return FailureKind.BAD_MODEL
        if status in (401, 403):
            return FailureKind.BAD_KEY
        if status == 413:
            return FailureKind.TOO_LARGE
        patterns = (
            (_TOO_LARGE, FailureKind.TOO_LARGE),
            (_REFUSED, FailureKind.REFUSED),
            (_BAD_KEY, FailureKind.BAD_KEY),
            (_BAD_MODEL, FailureKind.BAD_MODEL),
        )
        matches = (kind for pattern, kind in patterns if pattern.search(words))
        return next(matches, FailureKind.REJECTED)

    def advice(self, provider: str) -> str:
        key, url = provider_variables(provider)
        match self.kind:
            case FailureKind.BAD_KEY:
                return f"Check {key}."
            case FailureKind.NO_CREDIT:
                return "Add credit, or raise the account's spending limit."
            case FailureKind.TOO_LARGE:
                return "Shorten the item, or choose a model that takes more."
            case FailureKind.BAD_MODEL if self.status in (400, 422):
                return "Change the setting that it names, or choose another --model."
            case FailureKind.BAD_MODEL:
                return f"Check the model's name, and {url} if it is set."
        return ""


def scrub(text: str, key: str | None) -> str:
    """Take out the key, and the half-masked form in which providers echo it."""
    if key:
        # A stand-in key such as "x" is no secret, and would match inside every word.
        text = re.sub(re.escape(key) if len(key) >= 8 else rf"\b{re.escape(key)}\b", "[key]", text)
    return re.sub(r"\bsk-[\w*.-]{8,}|(?<![\w-])[\w-]+\*{4,}[\w-]*", "[key]", text)
