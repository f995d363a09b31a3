"""The routes."""

import asyncio
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version as installed
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from dkt.errors import BadInput, Unavailable
from dkt.service import bodies, invocations
from dkt.service.gate import Gate, refusal, reply
from dkt.service.limits import MOST_SECONDS_AHEAD, MOST_SKILLS_IN_ALL
from dkt.service.metrics import Metrics
from dkt.service.worker import Worker
from dkt.tutor import arguments

ABOUT = "Record a student's answers, and ask for predictions, mastery and the next questions."
SEND_JSON = "Send JSON, with the header Content-Type: application/json."
REFUSALS = {
    400: "The body is not JSON, or a history is bad.",
    401: "The API key is missing or wrong.",
    403: "No API key is set, and the service was not called as localhost.",
    413: "The body is too large.",
    422: "A field is missing, unknown or wrong.",
    503: "The log cannot be reached. Send the request again.",
}


def application(worker: Worker, keys: Collection[str]) -> ASGIApp:
    responses: Any = {status: {"model": bodies.Refusal, "description": about} for status, about in REFUSALS.items()}
    # Its page of documentation loads nothing from elsewhere.
    app = FastAPIOffline(title="dkt", version=installed("dkt"), description=ABOUT, responses=responses)
    metrics = Metrics()
    _add_tutor(app, worker, metrics)
    _add_invocations(app, worker)
    _add_checks(app, worker, metrics)
    _add_refusals(app, worker)
    if keys:
        _describe_key(app)
    return Gate(app, keys, lambda: worker.follower.version, metrics)


def _add_tutor(app: FastAPI, worker: Worker, metrics: Metrics) -> None:
    @app.post("/answers", response_model=bodies.Receipt)
    async def answers(body: bodies.Answer | bodies.Answers) -> Response:
        """Record one answer or a list, all or none. Once the reply has come, they survive a crash."""
        submissions = [arguments.submission(**vars(answer)) for answer in (body if isinstance(body, list) else [body])]
        _check_limits(submissions)
        receipt, version = await worker.keep(submissions)
        metrics.answers.inc(receipt.recorded)
        return reply(version, **receipt._asdict())

    @app.post("/predict", response_model=bodies.Prediction)
    async def predict(body: bodies.Question) -> Response:
        """The probability of a right answer."""
        probability, version = await worker.ask(_student(body), lambda tutor: tutor.predict(**vars(body)))
        return reply(version, probability=probability)

    @app.post("/mastery", response_model=bodies.Mastery)
    async def mastery(body: bodies.MasteryRequest) -> Response:
        """How the student stands on each skill, and which to practise next."""
        skills, version = await worker.ask(_student(body), lambda tutor: tutor.mastery_rows(**vars(body)))
        return reply(version, skills=skills)

    @app.post("/next", response_model=bodies.Next)
    async def next_questions(body: bodies.NextRequest) -> Response:
        """Questions on the skills to practise, near the target chance of success, and not just seen."""
        questions, version = await worker.ask(_student(body), lambda tutor: tutor.next(**body.model_dump()))
        return reply(version, questions=questions)


def _check_limits(submissions: list[arguments.Submission]) -> None:
    if sum(len(submission.skills) for submission in submissions) > MOST_SKILLS_IN_ALL:
        raise BadInput(f"The answers of one request have at most {MOST_SKILLS_IN_ALL:,} skills between them.")
    if max((submission.time or 0 for submission in submissions), default=0) / 1e6 > time.time() + MOST_SECONDS_AHEAD:
        raise BadInput("An answer's `time` is over a year from now.")


def _student(body: bodies.Question | bodies.MasteryRequest) -> str:
    return arguments.text(body.student, "student")


def _add_invocations(app: FastAPI, worker: Worker) -> None:
    threads = ThreadPoolExecutor(2, "dkt-invocations")  # so that a large history holds up no other route
    body = {"required": True, "content": {"application/json": {"schema": invocations.SCHEMA}}}

    @app.post("/invocations", response_model=bodies.Invocation, openapi_extra={"requestBody": body})
    async def invoke(request: Request) -> Response:
        """MLflow's route: send a whole history, of which nothing is kept."""
        follower, text = worker.follower, await request.body()
        if not request.headers.get("content-type", "").startswith("application/json"):
            return refusal(follower.version, 400, SEND_JSON)

        def respond() -> Response:
            try:
                table = invocations.answer(follower.model, *invocations.parse(text))
            except BadInput as error:
                return refusal(follower.version, 400, str(error))
            return reply(follower.version, predictions=table.to_pylist())

        return await asyncio.wrap_future(threads.submit(respond))


def _add_checks(app: FastAPI, worker: Worker, metrics: Metrics) -> None:
    @app.get("/ping", include_in_schema=False)  # MLflow's name for it
    @app.get("/health", response_model=bodies.Health)
    async def health() -> Response:
        """The process is alive."""
        return reply(worker.follower.version, status="ok")

    @app.get("/ready", response_model=bodies.Health)
    async def ready() -> Response:
        """The log can be reached, and all of it has been taken in."""
        _, version = await worker.ask(None, lambda tutor: True)
        return reply(version, status="ok")

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def prometheus() -> Response:
        """For Prometheus."""
        return Response(metrics.text(worker.follower), media_type=CONTENT_TYPE_LATEST)


def _add_refusals(app: FastAPI, worker: Worker) -> None:
    async def refuse(_request: Request, error: Exception) -> Response:
        response = refusal(worker.follower.version, *_status_and_message(error))
        response.headers.update(getattr(error, "headers", None) or {})
        return response

    for kind in RequestValidationError, HTTPException, BadInput, Unavailable, Exception:
        app.add_exception_handler(kind, refuse)


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        return _first_fault(error)
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, BadInput):
        return 422, str(error)
    return (503, REFUSALS[503]) if isinstance(error, Unavailable) else (500, "The service failed. Its log says where.")


def _first_fault(error: RequestValidationError) -> tuple[int, str]:
    if isinstance(error.body, bytes) or error.errors()[0]["type"] == "json_invalid":
        return 400, f"The body is not JSON. {SEND_JSON}"
    # Where a value may take several forms, the fault that says most is the one that got furthest.
    fault = max(error.errors(), key=lambda one: (len(one["loc"]), one["type"] in ("extra_forbidden", "too_long")))
    path = [str(part) for part in fault["loc"][1:] if isinstance(part, int) or part in bodies.FIELDS]
    if fault["type"] == "extra_forbidden":
        return 422, f"There is no field called {str(fault['loc'][-1])[:100]!r} here."
    return 422, f"`{'.'.join(path) or 'body'}`: {fault['msg']}."


def _describe_key(app: FastAPI) -> None:
    """The gate checks it, before any of the body is read."""
    description = app.openapi()
    description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in "/answers", "/predict", "/mastery", "/next", "/invocations", "/metrics":
        for operation in description["paths"][path].values():
            operation["security"] = [{"key": []}]
