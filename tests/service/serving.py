"""`dkt serve`, and a term of answers to send it."""

import json

import requests

import dkt
from tests.commands import any_port, press_ctrl_c, start

TERM = dkt.sample(students=30).sort_values("time", kind="stable")
PAST, LATER = TERM[:-300], TERM[-300:]


def as_sent(answers):
    return [
        {"student": row.student, "correct": int(row.correct), "item": row.item, "skills": list(row.skills)}
        | {"time": row.time.isoformat(), "id": f"event-{row.Index}"}
        for row in answers.itertuples()
    ]


class Server:
    def __init__(self, *words, env=None, port=None):
        self.process = start("serve", "--port", port or any_port(), "--json", *words, env=env)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.address = json.loads(line)["address"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.said = press_ctrl_c(self.process).stderr if self.process.poll() is None else ""
        assert not any(word in self.said for word in ("Traceback", "A request failed", "learner-")), self.said

    def get(self, route, **options):
        return requests.get(self.address + route, timeout=60, **options)

    def send(self, route, body=None, **options):
        return requests.post(self.address + route, json=body, timeout=60, **options)

    def post(self, route, body):
        reply = self.send(route, body)
        assert reply.ok, reply.text
        return reply.json()

    def kill(self):
        self.process.kill()
        self.process.communicate()
