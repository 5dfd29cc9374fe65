"""Turning an operation's calls into HTTP requests and pauses, retries included."""

import inspect
import random
import re
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, TypeVar

import httpx
import orjson

from .. import errors
from ..errors import InvalidInput, Problem, TrueTasteError, Unavailable

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0
_PASSING_FAULTS = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)
_ERRORS = {
    error.status: error
    for error in (
        errors.Unauthorized,
        errors.Forbidden,
        errors.NotFound,
        errors.TooLarge,
        errors.Overloaded,
        errors.Unavailable,
        errors.TimedOut,
    )
}


@dataclass(frozen=True)
class Call:
    """A request that is safe to send again."""

    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: bytes | None = None
    first_row: int = 0
    """Where the body's rows start in the caller's input."""
    waits: float = 0.0
    """Seconds for which the server may rightly hold its answer, on top of the timeout."""


Plan = Generator[Call, Any, T]
"""Yields calls and is sent each answer's JSON, or has its error thrown in."""

Outcome = httpx.Response | httpx.RequestError | None
Steps = Generator[httpx.Request | float, Outcome, T]
"""Yields requests to send, and seconds to sleep."""


class Exchange:
    """What the two clients share."""

    _connect: Callable[..., Any]

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 30.0,
        retry_for: float = 30.0,
        **httpx_options: Any,
    ) -> None:
        """`retry_for` counts seconds from a request's first failure; 0 turns retries off."""
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("the URL must start with http:// or https://")
        headers = httpx.Headers(httpx_options.pop("headers", None))
        if key:
            if not re.fullmatch(r"[ -~]+", key := key.strip()):
                raise ValueError("the key must be printable ASCII")  # httpx would quote it
            headers["Authorization"] = f"Bearer {key}"
        self._timeout, self._retry_for = timeout, retry_for
        self._http = self._connect(base_url=url, headers=headers, **httpx_options)

    def _steps(self, plan: Plan[T]) -> Steps[T]:
        try:
            call = next(plan)
            while True:
                try:
                    answer = yield from self._attempts(call)
                except TrueTasteError as error:
                    call = plan.throw(error)
                else:
                    call = plan.send(answer)
        except StopIteration as finished:
            return finished.value
        except (UnicodeError, httpx.InvalidURL, orjson.JSONEncodeError) as error:
            raise InvalidInput([Problem(f"cannot be sent: {error}")]) from None

    def _attempts(self, call: Call) -> Steps[Any]:
        request = self._http.build_request(
            call.method,
            call.path,
            params={name: value for name, value in call.query.items() if value is not None},
            content=call.body,
            headers={"Content-Type": "application/json"} if call.body else None,
            timeout=httpx.Timeout(self._timeout, read=self._timeout + call.waits),
        )
        deadline, backoff = None, FIRST_PAUSE
        while True:
            outcome = yield request
            assert outcome is not None
            if isinstance(outcome, httpx.RequestError):
                cause = f"{type(outcome).__name__}: {outcome}".removesuffix(": ")
                error: TrueTasteError = Unavailable(
                    f"no answer from {request.url.netloc.decode()}: {cause}"
                )
                error.__cause__, may_pass, asked = (
                    outcome,
                    isinstance(outcome, _PASSING_FAULTS),
                    0.0,
                )
            else:
                answer = _json_of(outcome)
                if outcome.is_success and answer:
                    return answer
                error, asked = _error_of(outcome, answer, call.first_row), _retry_after(outcome)
                # The service's own 504 means "stored, not yet learnt"; a proxy's says nothing.
                status = outcome.status_code
                may_pass = status in (408, 429, 502, 503) or (
                    status == 504 and not answer.get("error")
                )
            # At random, so that clients who failed together do not return together.
            pause = asked + backoff * random.uniform(0.5, 1)
            deadline = deadline or time.monotonic() + self._retry_for
            if not may_pass or time.monotonic() + pause > deadline:
                raise error
            yield pause
            backoff = min(2 * backoff, LONGEST_PAUSE)


def method_for(operation: Callable[..., Any], method: T) -> T:
    """Give a client's method its operation's name, help and parameters."""
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    wrapper: Any = method
    update_wrapper(wrapper, operation, ("__name__", "__qualname__", "__doc__"))
    wrapper.__signature__ = inspect.Signature(
        [own, *inspect.signature(operation).parameters.values()]
    )
    return method


def _json_of(response: httpx.Response) -> dict[str, Any]:
    try:
        answer = orjson.loads(response.content)
    except orjson.JSONDecodeError:
        return {}
    return answer if isinstance(answer, dict) else {}


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0


def _error_of(response: httpx.Response, report: dict[str, Any], first_row: int) -> TrueTasteError:
    status = response.status_code
    detail = str(
        report.get("detail") or f"HTTP {status}, not from TrueTaste: {response.text[:200]!r}"
    )
    if status != InvalidInput.status or not report.get("problems"):
        return _ERRORS.get(status, TrueTasteError)(detail)
    error = InvalidInput(
        [
            Problem(
                each["cause"],
                each["field"],
                None if each["row"] is None else each["row"] + first_row,
            )
            for each in report["problems"]
        ]
    )
    # The server's wording counts the problems that it did not list.
    error.args = (re.sub(r"^row \d+", f"row {error.problems[0].row}", detail),)
    return error
