"""A gateway on the socket `gateway` that answers before its write is acknowledged. Mended, it waits for that."""
import contextlib
import os
import socketserver
import threading
from http.server import BaseHTTPRequestHandler

from service import mended, producer, stopped, write

sink = producer({})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if mended:
            failed = write(sink, [self.path.encode()])
        else:
            failed = []
            sink.produce("out", self.path.encode())
            sink.poll(0)
        self.send_response_only(503 if failed else 200)
        self.end_headers()


with contextlib.suppress(FileNotFoundError):
    os.remove("gateway")
server = socketserver.UnixStreamServer("gateway", Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
stopped.wait()
server.shutdown()
sink.flush()
