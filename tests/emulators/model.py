"""A language model on loopback that follows a script, on OpenAI's route and on Ollama's.

with ModelServer({"facts": []}) as server:
    server.configure(Config())
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.emulators.server import Reply

HANG = object()
"""A step of the script: no reply until the server closes."""


class CutOff(str):
    """A step of the script: content that the server says was ended by the length limit."""


class Question(NamedTuple):
    path: str
    headers: object
    body: dict

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def material(self):
        return self.body["messages"][-1]["content"]

    @property
    def schema(self):
        return self.body.get("format") or self.body["response_format"]["json_schema"]["schema"]


class ModelServer(ThreadingHTTPServer):
    """Each question uses up one step of `script`, and the last step repeats.

    A step is a dict (sent as JSON), text, `CutOff`, `HANG`, a whole HTTP `Reply`, or a function from the `Question`
    to one of those.
    """

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.questions = list(script), []
        self.url, self.closing = f"http://127.0.0.1:{self.server_port}", threading.Event()

    def configure(self, config, provider="openai", **more):
        """Make this the configured model. A `Library` reads its settings when it is opened."""
        settings = {"provider": provider, "name": "scripted", "url": self.url + "/v1" * (provider == "openai")}
        for key, value in (settings | more).items():
            config.set(f"model.{key}", value)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, question):
        if question.path not in ("/v1/chat/completions", "/api/chat"):
            return Reply(404)
        if question.headers["User-Agent"].lower().startswith("python"):
            return Reply(403, b"error code: 1010")  # As a host behind a check for robots does.
        self.questions.append(question)
        step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        step = step(question) if callable(step) else step
        if step is HANG:
            self.closing.wait()
            return None
        if isinstance(step, Reply):
            return step
        message = {"role": "assistant", "content": step if isinstance(step, str) else json.dumps(step)}
        reason = "length" if isinstance(step, CutOff) else "stop"
        if question.path == "/api/chat":
            if question.body.get("think", True):  # A model that can think spends all its room on that.
                message, reason = {"role": "assistant", "content": "", "thinking": "Let me see."}, "length"
            return Reply.json({"message": message, "done": True, "done_reason": reason})
        return Reply.json({"choices": [{"index": 0, "message": message, "finish_reason": reason}]})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if reply := self.server.answer(Question(self.path, self.headers, body)):
            self.send_response(reply.status)
            for name, value in (reply.headers | {"Content-Length": len(reply.body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass
