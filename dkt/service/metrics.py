"""What Prometheus is told. No label comes from a request's own text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector, generate_latest

from dkt.service.follower import Follower

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("dkt_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "dkt_request_seconds", "Time to reply.", ["route"], buckets=SECONDS, registry=registry
        )
        self.answers = Counter("dkt_answers_recorded", "New answers that this replica has logged.", registry=registry)
        self._students = Gauge("dkt_students_in_memory", "Students whose state is held.", registry=registry)
        self._position = Gauge("dkt_log_position", "The number of the last answer taken in.", registry=registry)
        self._model = Info("dkt_model", "The model in use.", registry=registry)

    def count(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def text(self, follower: Follower) -> bytes:
        self._students.set(follower.tutor.students_held)
        self._position.set(follower.position)
        self._model.info({"version": str(follower.version), "kind": follower.model.name})
        return generate_latest(self._registry)
