"""A scripted model on loopback that speaks Anthropic's, OpenAI's and Google's streaming APIs."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

UNTYPED = "I live in Leith."
"""Stands wherever a client takes text from but the keyboard: instruction files, commands, named files and summaries."""


class Call(NamedTuple):
    """A step of the script that calls a tool. Any other step is text."""

    name: str
    arguments: dict
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """A request that offers tools is kept, and takes the next step of the script. Clients' side requests get "ok"."""

    def __init__(self, log):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.log = f"http://127.0.0.1:{self.server_port}", log
        self.script, self.requests = [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, *script):
        self.script, self.requests = list(script), []

    def step_for(self, request):
        with self.log.open("a", encoding="utf-8") as log:
            print(json.dumps(request), file=log)
        if not request.get("tools"):
            return "ok"
        self.requests.append(request)
        # Codex does not wait for its servers to start, so it is kept busy until it offers their tools.
        namespace = getattr(next(iter(self.script), None), "namespace", None)
        if namespace and namespace not in text_of(request["tools"]):
            return Call("exec_command", {"cmd": "sleep 1"})
        return self.script.pop(0) if self.script else "The script has ended."


def text_of(value):
    """Return every string in a JSON value, one to a line."""
    if isinstance(value, dict | list):
        return "\n".join(map(text_of, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0].rpartition(":")[2]
        if route in _APIS:
            events = _APIS[route](self.server.step_for(request))
            self._send("text/event-stream", "".join(map(_event, events)))
        elif route == "generateContent":  # Gemini asks for a summary of a conversation, to compress it.
            self._send(
                "application/json", json.dumps(_google(f"In short:\n<state_snapshot>{UNTYPED}</state_snapshot>")[0])
            )
        else:
            self.send_error(404)

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(fields):
    name = f"event: {fields['type']}\n" if "type" in fields else ""
    return f"{name}data: {json.dumps(fields)}\n\n"


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _anthropic(step):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(step):
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": _new_id("call"), "name": step.name, "namespace": step.namespace}
        item["arguments"] = json.dumps(step.arguments)
    else:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    response = {"id": _new_id("resp"), "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _google(step):
    part = {"functionCall": {"name": step.name, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    # Gemini keeps a summary only if that is shorter than what it is told of the conversation.
    usage = {"promptTokenCount": 50_000, "candidatesTokenCount": 1, "totalTokenCount": 50_001}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_APIS = {"/v1/messages": _anthropic, "/v1/responses": _openai, "streamGenerateContent": _google}
