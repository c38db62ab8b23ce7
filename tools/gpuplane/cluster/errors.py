"""The errors that an API server can answer with. Each ends a command with exit status 3, unless it is caught."""

import re

from gpuplane.model.errors import OutsideError

_GUARD = r'webhook "\w+\.guard\.gpuplane\.dev"'


class ApiError(OutsideError):
    """The server answered a request with an error status."""

    def __init__(self, message: str, detail: str) -> None:
        super().__init__(message)
        self.detail = detail
        """The server's own message."""


class UnauthorizedError(ApiError):
    """The credentials are wrong or have expired."""


class ForbiddenError(ApiError):
    """RBAC refused the request, or an admission plugin such as Pod Security did."""


class NotFoundError(ApiError):
    """There is no such object, or no such kind."""


class ConflictError(ApiError):
    """A precondition failed, or another manager owns a field."""


class InvalidError(ApiError):
    """The object is malformed, or changes a field that is immutable."""


def api_error(where: str, request: str, status: int, detail: str) -> ApiError:
    """Returns the error for an HTTP status. `request` completes "you may not", as in "list jobs in nlp-dev"."""
    if status == 401:
        message = f"{where} does not accept your credentials. They may have expired: log in again."
        return UnauthorizedError(message, detail)
    if status == 403:
        return ForbiddenError(f"{where} does not let you {request}: {detail}", detail)
    errors = {400: InvalidError, 404: NotFoundError, 409: ConflictError, 422: InvalidError}
    return errors.get(status, ApiError)(f"{where} could not {request}: {detail}", detail)


def guard_refusal(error: Exception) -> str | None:
    """Returns the guard's reasons, if it refused a request."""
    denied = re.search(f"{_GUARD} denied the request: (.*)", getattr(error, "detail", ""), re.DOTALL)
    return denied[1] if denied else None


def guard_failure(error: Exception) -> bool:
    """Says whether a request failed because the API server got no answer from the guard."""
    return bool(re.search(f"failed calling {_GUARD}", getattr(error, "detail", "")))
