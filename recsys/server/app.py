"""The API's routes. Each checks a request, calls the run as the command line does, and returns JSON."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.exceptions import HTTPException

from recsys.errors import NotFoundError, RecsysError
from recsys.server import schemas
from recsys.server.active import ActiveRuns
from recsys.task import TaskName
from recsys.text import plain

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
# The request's name for each option that only the run can check.
OPTION_FIELDS = {"genres": "genre", "years": "year_from", "off": "off"}
# A list scores the whole catalogue, so up to these sizes it takes a few milliseconds, and beyond them more.
QUICK_N, QUICK_RATINGS, QUICK_MOVIES = 24, 500, 12_000

router = APIRouter(responses=schemas.PROBLEMS)


class Refusal(Exception):
    """A request that cannot be answered, and the field at fault."""

    def __init__(self, status: int, field: str | None, message: str) -> None:
        super().__init__(message)
        self.status, self.field = status, field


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
        exception_handlers=dict.fromkeys((Refusal, RequestValidationError, HTTPException), _problem),
    )
    app.state.active = active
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
    return await _recommendations(request, query, "user", user=query.user, today=query.today)


@router.post("/recommendations", response_model=schemas.Recommendations)
async def recommend_from_ratings(request: Request, body: schemas.RatingsBody) -> Response:
    """The top-N of someone new. The order of the ratings means nothing, and they are not kept."""
    return await _recommendations(request, body, "ratings", ratings=body.ratings)


@router.get("/similar", response_model=schemas.SimilarMovies)
def similar_movies(request: Request, query: Annotated[schemas.SimilarQuery, Query()]) -> Response:
    """The movies that the model holds closest to one."""
    run = _run(request, "movielens")
    with _blaming("movie"):
        return JSONResponse({"run": run.name, "movies": plain(run.similar(query.movie, query.n))})


@router.post("/clicks", response_model=schemas.Probabilities)
def click_probabilities(request: Request, body: schemas.ClicksBody) -> Response:
    """The probability of a click for each row, from the active criteo run."""
    run = _run(request, "criteo")
    notices: list[str] = []
    with _blaming("rows"):
        probabilities = run.predict(body.rows, notices.append).tolist()
    return JSONResponse({"run": run.name, "probabilities": probabilities, "notices": notices})


def _run(request: Request, task: TaskName) -> Any:
    active: ActiveRuns = request.app.state.active
    if (run := active.runs[task]) is None:
        raise Refusal(
            503, None, active.problems[task] or f"No {task} run is active. Run `recsys train {task}`."
        )
    return run


async def _recommendations(
    request: Request, options: schemas.ListOptions, subject: str, **whose: Any
) -> Response:
    run = _run(request, "movielens")
    if options.explain and options.n > schemas.MAX_EXPLAINED:
        raise Refusal(422, "n", f"At most {schemas.MAX_EXPLAINED} movies are explained at once.")
    years = None
    if (options.year_from, options.year_to) != (None, None):
        years = (options.year_from or 0, 9999 if options.year_to is None else options.year_to)
    costly = options.model_dump(include={"niche", "variety", "off", "explain"})

    horizon, notices = run.served(options.horizon)

    def answer() -> Response:
        with _blaming(subject):
            movies = run.recommend(
                n=options.n, horizon=horizon, genres=options.genre, years=years, **costly, **whose
            )
        return JSONResponse(
            {"run": run.name, "horizon": horizon, "recommendations": plain(movies), "notices": notices}
        )

    # A plain list takes less time than threads lose in passing the GIL around. A slow one must not block.
    with _blaming(subject):
        known = len(whose["ratings"]) if "ratings" in whose else run.history_length(whose["user"])
    small = options.n <= QUICK_N and known <= QUICK_RATINGS and len(run.ranker.catalogue) <= QUICK_MOVIES
    if small and not any(costly.values()):
        return answer()
    return await run_in_threadpool(answer)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except RecsysError as error:
        status = 404 if isinstance(error, NotFoundError) else 422
        raise Refusal(status, OPTION_FIELDS.get(error.field or "", field), str(error)) from None


async def _problem(request: Request, error: Exception) -> Response:
    """Every refusal in one shape. The input is not echoed: it may be huge, or not valid as JSON."""
    if isinstance(error, Refusal):
        return JSONResponse({"error": str(error), "field": error.field}, error.status)
    if isinstance(error, HTTPException):  # Of these, 400 and 413 are about the body, the others the path.
        field = "body" if error.status_code in (400, 413) else None
        problem = {"error": f"{error.detail}. /docs describes the API.", "field": field}
        return JSONResponse(problem, error.status_code, error.headers)
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    if first["type"] == "json_invalid" or len(first["loc"]) == 1:
        field, cause = "body", "Send one JSON object, with Content-Type: application/json"
    else:
        field, cause = ".".join(map(str, first["loc"][1:3])), first["msg"]
    return JSONResponse({"error": f"{field}: {cause}.", "field": field}, 422)
