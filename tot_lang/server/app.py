"""The API, the explorer and the reference in one application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from tot_lang.explorer.page import live_page
from tot_lang.server import chat
from tot_lang.server.errors import tell_causes
from tot_lang.server.guard import Guard
from tot_lang.server.reference import reference_page
from tot_lang.server.routes import router
from tot_lang.server.sessions import Sessions

_DESCRIPTION = (
    "Live tree-of-thoughts searches. A refusal has its cause in `detail`. "
    "Send `Authorization: Bearer TOKEN`, with the token from the link that `tot serve` prints."
)
# In another site's frame, a user could be led to click what they cannot see.
_UNFRAMED = {"Content-Security-Policy": "frame-ancestors 'none'"}


def build_app(sessions: Sessions, token: str) -> FastAPI:
    app = FastAPI(
        title="tot serve",
        version=version("tot_lang"),
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.sessions = sessions
    app.include_router(router)
    app.include_router(chat.router)
    app.add_middleware(Guard, token=token)
    tell_causes(app)
    explorer, reference = live_page(), reference_page(app.openapi())
    app.add_route("/", lambda _: HTMLResponse(explorer, headers=_UNFRAMED))
    app.add_route("/docs", lambda _: HTMLResponse(reference))
    return app
