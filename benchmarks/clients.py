"""`dkt serve` on loopback, and clients that take little of the machine themselves."""

import asyncio
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from flows.services.process import HOST, free_port


@contextmanager
def serving(model: Path, log: str) -> Iterator[tuple[subprocess.Popen, int]]:
    port = free_port()
    command = [Path(sys.executable).with_name("dkt"), "serve", "--from", model, "--log", log, "--port", str(port)]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout.readline(), "dkt serve did not start"
            yield server, port
        finally:
            server.terminate()


class Client:
    """One connection, which is kept open."""

    def __init__(self, port: int) -> None:
        self.port = port

    async def __aenter__(self) -> Self:
        self.reader, self.writer = await asyncio.open_connection(HOST, self.port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self.writer.close()

    async def send(self, route: str, body: object = None) -> bytes:
        text = b"" if body is None else json.dumps(body).encode()
        head = f"{'POST' if text else 'GET'} {route} HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\n"
        self.writer.write(f"{head}Content-Length: {len(text)}\r\n\r\n".encode() + text)
        head = await self.reader.readuntil(b"\r\n\r\n")
        reply = await self.reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        assert head.startswith(b"HTTP/1.1 200"), reply
        return reply
