"""The ASGI application."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from truetaste.errors import Forbidden, InvalidInput, Unauthorized, Unavailable
from truetaste_app.dashboard import routes as dashboard
from truetaste_app.http import sign_in
from truetaste_app.http.access import Access
from truetaste_app.http.errors import documented, handle_errors
from truetaste_app.http.gate import Gate
from truetaste_app.http.query import ExactQueries
from truetaste_app.routes import (
    feedback,
    incidents,
    item_ratings,
    items,
    lists,
    metrics,
    operations,
    regret,
    user_export,
    users,
)
from truetaste_app.routes.examples import add_examples
from truetaste_app.service.service import Service

DESCRIPTION = """An online recommender that learns what people really like when some ratings are
fake. Ids are opaque text of 1 to 256 characters; a JSON integer means its digits."""


def create_app(service: Service, extra_routers: Sequence[APIRouter] = ()) -> Gate:
    api: FastAPI = FastAPIOffline(
        title="TrueTaste",
        version=version("truetaste"),
        description=DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        # The first only documents the key, which the gate has checked by then.
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(ExactQueries())],
        responses=documented(Unauthorized, Forbidden, InvalidInput, Unavailable),
    )
    api.state.service, api.state.access = service, Access(service.settings)
    handle_errors(api)
    domains = (
        feedback,
        lists,
        items,
        user_export,
        item_ratings,
        users,
        regret,
        incidents,
        operations,
        metrics,
        sign_in,
    )
    for router in (*(domain.router for domain in domains), dashboard.router, *extra_routers):
        api.include_router(router)
    api.add_route("/", lambda _: RedirectResponse("/dashboard"), include_in_schema=False)
    describe = api.openapi
    api.openapi = lambda: add_examples(describe())  # type: ignore[method-assign]
    return Gate(api, service, api.state.access, feedback.EXPRESS | lists.EXPRESS)
