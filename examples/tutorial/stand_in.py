"""stand_in.py PORT: a pretended provider that needs no key. It does better when told to cite."""

import json
import sys
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer


def reply_to(system: str, user: str) -> str:
    if system.startswith("Grade"):
        return "PASS" if "article" in user else "FAIL"
    skill, luck = zlib.crc32(user.encode()) % 70, zlib.crc32((system + user).encode()) % 30
    if skill + luck < (74 if "cite" in system.lower() else 56):
        return f"Help article {100 + skill} explains that, step by step."
    return "Sorry about that! Somebody will get back to you."


class Provider(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = reply_to(*(message["content"] for message in request["messages"]))
        choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 100, "completion_tokens": 50}
        reply = json.dumps({"model": request["model"], "choices": [choice], "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Provider)
print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
server.serve_forever()
