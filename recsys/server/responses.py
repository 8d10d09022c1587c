"""Answers as JSON, and every refusal in one shape: {"error", "field"}."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from recsys.errors import NotFoundError, RecsysError
from recsys.text import jsonable


class Json(JSONResponse):
    """Takes tables and arrays too. A request's text may come back, even half of a surrogate pair."""

    def render(self, content: object) -> bytes:
        text = json.dumps(jsonable(content), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return text.encode(errors="replace")


class Refusal(Exception):
    """A request that cannot be answered, and the field at fault."""

    def __init__(
        self, status: int, field: str | None, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.field, self.headers = status, field, headers


@contextmanager
def blaming(field: str, others: Mapping[str, str] | None = None) -> Iterator[None]:
    """Refuse on a run's error, which is about `field` unless `others` has a name for its argument."""
    try:
        yield
    except RecsysError as error:
        status = 404 if isinstance(error, NotFoundError) else 422
        raise Refusal(status, (others or {}).get(error.field or "", field), str(error)) from None


async def _problem(request: Request, error: Exception) -> Response:
    """The input is not echoed: it may be huge, or not valid as JSON."""
    if isinstance(error, Refusal):
        return Json({"error": str(error), "field": error.field}, error.status, error.headers)
    if isinstance(error, HTTPException):  # Of these, 400 and 413 are about the body, the others the path.
        field = "body" if error.status_code in (400, 413) else None
        problem = {"error": f"{error.detail}. /docs describes the API.", "field": field}
        return Json(problem, error.status_code, error.headers)
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    if first["type"] == "json_invalid" or len(first["loc"]) == 1:
        field, cause = "body", "Send one JSON object, with Content-Type: application/json"
    else:
        field, cause = ".".join(map(str, first["loc"][1:3])), first["msg"]
    return Json({"error": f"{field}: {cause}.", "field": field}, 422)


HANDLERS: dict[Any, Any] = dict.fromkeys((Refusal, RequestValidationError, HTTPException), _problem)
