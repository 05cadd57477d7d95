"""HTTP servers on loopback."""

import contextlib
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentimestamps.core.notary import BitcoinBlockHeaderAttestation, PendingAttestation
from opentimestamps.core.op import OpPrepend, OpSHA256
from opentimestamps.core.serialize import BytesSerializationContext
from opentimestamps.core.timestamp import Timestamp


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        status, body, *headers = self.server.respond(self)
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`respond(request)` gives a status, a body and perhaps headers. `requests` keeps them all."""

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


def header_with(merkle_root):
    return bytes(36) + merkle_root + struct.pack("<I", 1_800_000_000) + bytes(8)


class Calendar:
    """Promises at once, and has block 900000 for each promise once `mined` is set."""

    def __init__(self, serve):
        self.mined = False
        self.server = serve(self.respond)
        self.option = ["--calendar", self.server.url]

    def respond(self, request):
        stamp = Timestamp(request.body or bytes.fromhex(request.path.split("/")[-1]))
        tip = stamp.ops.add(OpPrepend(self.server.host.encode())).ops.add(OpSHA256())
        if request.path == "/digest":
            tip.attestations.add(PendingAttestation(self.server.url))
        elif self.mined:
            tip.attestations.add(BitcoinBlockHeaderAttestation(900000))
            self.header = header_with(tip.msg)
        else:
            return 404, b"Pending confirmation"
        context = BytesSerializationContext()
        stamp.serialize(context)
        return 200, context.getbytes()
