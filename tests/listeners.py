"""A real webhook and a real mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.commands import any_port

TOKEN = "hunter2-token"


@contextmanager
def webhook():
    """`.texts` are the messages that it took. While `.status` is an error it takes none."""
    hook = SimpleNamespace(texts=[], status=200)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = hook.status if self.path == f"/hooks/{TOKEN}" else 403
            if status == 200:
                hook.texts.append(message["text"])
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/hooks/{TOKEN}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield hook
        finally:
            server.shutdown()


@contextmanager
def mail_server():
    """`.texts` are each mail's subject and body."""
    box = SimpleNamespace(texts=[])

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            if envelope.rcpt_tos != ["admin@school.example"] or mail.get_content_type() != "text/plain":
                return "550 Refused"
            box.texts.append(f"{mail['Subject']}\n\n{mail.get_content()}")
            return "250 OK"

    server = Controller(Handler(), hostname="127.0.0.1", port=any_port(), server_hostname="localhost")
    box.url = f"mailto://127.0.0.1:{server.port}?from=dkt@school.example&to=admin@school.example"
    server.start()
    try:
        yield box
    finally:
        server.stop()
