"""The API's routes. Each checks a request, calls the run as the command line does, and returns JSON."""

from collections.abc import Sequence
from importlib import resources
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from recsys.server import schemas
from recsys.server.active import ActiveRuns
from recsys.server.lanes import BULK, DETAILED, PLAIN, LaneRoute, has_long_body, in_lane, new_lanes
from recsys.server.lists import BULK_N, ListRequest
from recsys.server.responses import HANDLERS, Json, Refusal, blaming
from recsys.task import TaskName

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")

router = APIRouter(responses=schemas.PROBLEMS, route_class=LaneRoute)


def create_app(active: ActiveRuns, allowed_hosts: Sequence[str] = ()) -> FastAPI:
    """The API over `active`. Other Host names are refused, or a web page could reach it by DNS rebinding."""
    app = FastAPI(
        title="Wide&Deep recommender",
        description="Read-only. Every answer comes from the workspace's active runs.",
        version="1",
        docs_url=None,  # FastAPI's own pages are empty without a CDN.
        redoc_url=None,
        max_body_size=schemas.MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=HANDLERS,
    )
    app.state.active, app.state.lanes = active, new_lanes()
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*LOOPBACK_NAMES, *allowed_hosts])
    app.include_router(router)
    page = resources.files("recsys.server").joinpath("docs.html").read_text(encoding="utf-8")
    app.add_route("/docs", lambda _: HTMLResponse(page), include_in_schema=False)
    app.add_route("/", lambda _: RedirectResponse("docs"), include_in_schema=False)

    @app.get("/health")
    async def health() -> schemas.Health:
        """Which runs are being served."""
        names: dict[str, str | None] = {task: run and run.name for task, run in active.runs.items()}
        problems = list(filter(None, active.problems.values()))
        return schemas.Health(status="ok" if any(names.values()) else "no run", runs=names, problems=problems)

    return app


@router.get("/recommendations", response_model=schemas.Recommendations)
async def recommend_for_a_user(request: Request, query: Annotated[schemas.UserQuery, Query()]) -> Response:
    """The top-N of a user of the run's data. Rated movies never appear."""
    return await _list(request, ListRequest(_run(request, "movielens"), query, query.user))


@router.post("/recommendations", response_model=schemas.Recommendations)
async def recommend_from_ratings(request: Request, body: schemas.RatingsBody) -> Response:
    """The top-N of someone new, of a user with fresh ratings, or of people who watch together.

    The order of the ratings means nothing, and they are not kept.
    """
    run = _run(request, "movielens")
    return await _list(request, ListRequest(run, body, body.user, body.ratings, body.people, body.names))


@router.get("/similar", response_model=schemas.SimilarMovies)
async def similar_movies(request: Request, query: Annotated[schemas.SimilarQuery, Query()]) -> Response:
    """The movies most like one, and what that rests on."""
    run = _run(request, "movielens")

    def answer() -> Response:
        with blaming("movie"):
            movies = run.similar(query.movie, query.n)
        return Json({"run": run.name, **movies.attrs, "movies": movies})

    lane = BULK if query.n > BULK_N else DETAILED if run.count_titles([query.movie]) else PLAIN
    return await in_lane(request, lane, answer)


@router.post("/clicks", response_model=schemas.Probabilities)
async def click_probabilities(request: Request, body: schemas.ClicksBody) -> Response:
    """The probability of a click for each row, from the active criteo run."""
    run = _run(request, "criteo")

    def answer() -> Response:
        notices: list[str] = []
        with blaming("rows"):
            probabilities = run.predict(body.rows, notices.append).tolist()
        return Json({"run": run.name, "probabilities": probabilities, "notices": notices})

    return await in_lane(request, PLAIN, answer)


def _run(request: Request, task: TaskName) -> Any:
    active: ActiveRuns = request.app.state.active
    if (run := active.runs[task]) is None:
        raise Refusal(
            503, None, active.problems[task] or f"No {task} run is active. Run `recsys train {task}`."
        )
    return run


async def _list(request: Request, asked: ListRequest) -> Response:
    if await has_long_body(request):  # Even finding out its cost is too slow for the event loop.
        return await in_lane(request, BULK, asked.answer)
    return asked.answer() if asked.is_quick else await in_lane(request, asked.lane, asked.answer)
