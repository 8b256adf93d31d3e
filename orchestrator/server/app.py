"""The application: routes behind the guard."""

from importlib.metadata import version
from typing import Any, cast

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from . import api, views, webhooks
from .auth import HEALTH, Guard
from .metrics import Metrics
from .refusals import Problem, Refused
from .responses import Json, refusal
from .service import Service

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused; the reason says what to do"},
    503: {"model": Problem, "description": "The store is down or full; try again"},
}


def create(service: Service) -> FastAPI:
    app = FastAPI(
        title="redfirst",
        version=version("redfirst"),
        docs_url=None,  # those pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=Json,
        responses=_PROBLEMS,
        exception_handlers={HTTPException: _unknown, RequestValidationError: _invalid},
    )
    metrics, app.state.service = Metrics(service.store), service
    app.add_middleware(Guard, service=service, metrics=metrics)
    for router in (api.router, webhooks.router, views.router):
        app.include_router(router)

    def health() -> dict[str, bool]:
        """Whether the store answers. It needs no token, and says nothing else."""
        service.store.ping()
        return {"ok": True}

    def prometheus() -> Response:
        """In the text format of Prometheus."""
        return Response(metrics.text(), media_type="text/plain; version=0.0.4")

    app.get(HEALTH)(health)
    plain: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {}}}}
    app.get("/metrics", dependencies=[api.BEARER], response_class=Response, responses=plain)(prometheus)
    return app


async def _unknown(request: Request, error: HTTPException) -> Response:
    cause = "There is no such page." if error.status_code == 404 else f"{error.detail}."
    response = refusal(request, Refused(error.status_code, cause, "/openapi.json describes the API."))
    response.headers.update(error.headers or {})
    return response


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer would send the whole input back."""
    found = cast(list[dict[str, Any]], error.errors())
    if found[0]["loc"][0] == "path":
        return await _unknown(request, HTTPException(404))
    told = "; ".join(f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in found[:5])
    return refusal(request, Refused(422, f"The request cannot be used: {told}.", "/openapi.json describes the API."))
