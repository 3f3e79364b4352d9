"""Models behind an HTTP endpoint: OpenAI's chat protocol, and Ollama's own."""

from abc import ABC, abstractmethod
from typing import Any

from memlib.config import Config
from memlib.lazy import cached_property
from memlib.local.invocation import runnable
from memlib.models.endpoint import Endpoint, RequestRefused
from memlib.models.model import BadReply, ModelError, NoAnswer, R
from memlib.models.replies import read_reply, schema_of, with_schema

RETRIES = 2
_CUT_OFF = "The model ran out of room before its reply ended. Raise model.context, or use a stronger model."


class _ServerModel(ABC):
    """A model that is asked over HTTP. A subclass speaks one protocol."""

    usual_url: str
    usual_variable = ""

    def __init__(self, config: Config, room: int) -> None:
        self._endpoint = endpoint = Endpoint(config, "model", self.usual_url, self.usual_variable)
        self._provider, self._model = config.get("model.provider"), config.get("model.name")
        self._context = config.get("model.context")
        if not self._model:
            raise ModelError(f"No model is named, so nothing was sent. Run {runnable('config set model.name NAME')}.")
        self.name, self.room = f"{self._provider}:{self._model}", room
        self.destination = f"{self._model} at {endpoint.server}{', on this machine' if endpoint.is_local else ''}"

    def ask(self, instructions: str, material: str, reply: type[R]) -> R:
        messages = [
            {"role": "system", "content": with_schema(instructions, reply)},
            {"role": "user", "content": material},
        ]
        try:
            text = self._chat({"model": self._model, "messages": messages, "stream": False}, schema_of(reply))
        except (LookupError, TypeError, AttributeError):
            raise NoAnswer(f"The reply is not what {self._provider} sends. Check model.provider and its url.") from None
        return read_reply(text if isinstance(text, str) else "", reply)

    @abstractmethod
    def _chat(self, body: dict[str, Any], schema: dict[str, Any]) -> object:
        """Send the question, and return the content of the model's message."""

    @cached_property
    def _headers(self) -> dict[str, str]:
        """The header with the key.

        It is fetched at the first question, since a key command may ask to unlock something.
        """
        return self._endpoint.credentials()

    def _post(self, path: str, body: object) -> Any:
        return self._endpoint.post(path, body, headers=self._headers, retries=RETRIES)


class OpenAIModel(_ServerModel):
    """A model on any server that speaks OpenAI's chat protocol."""

    usual_url, usual_variable = "https://api.openai.com/v1", "OPENAI_API_KEY"

    def _chat(self, body: dict[str, Any], schema: dict[str, Any]) -> object:
        # No temperature or token limit is sent: reasoning models refuse the one, and servers spell the other two ways.
        strict = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": True}}
        try:
            answer = self._post("chat/completions", body | {"response_format": strict})
        except RequestRefused as refusal:
            if refusal.status not in (400, 422):
                raise
            # Not every server takes a schema. The prompt has it too.
            answer = self._post("chat/completions", body)
        choice = answer["choices"][0]
        if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
            raise NoAnswer(f"{self.name} declined to answer about this text. Use another model for it.")
        if choice.get("finish_reason") == "length":
            raise BadReply(_CUT_OFF)
        return choice["message"].get("content")


class OllamaModel(_ServerModel):
    """A model that Ollama serves, asked on Ollama's own route."""

    usual_url = "http://localhost:11434"

    def __init__(self, config: Config, room: int) -> None:
        super().__init__(config, room)
        # People know the address of its OpenAI-style route, which cannot set the context's size.
        self._endpoint.url = self._endpoint.url.removesuffix("/v1").removesuffix("/api")
        if self._model.endswith(("-cloud", ":cloud")):
            self.destination = f"{self._model} in Ollama's cloud, through {self._endpoint.server}"

    def _chat(self, body: dict[str, Any], schema: dict[str, Any]) -> object:
        options = {"temperature": 0, "num_ctx": self._context}
        # A model that can think does so by default, and would spend the time limit and the context on it.
        answer = self._post("api/chat", body | {"format": schema, "options": options, "think": False})
        # What does not fit is dropped without an error, so a full context means that the model missed some text.
        is_full = (answer.get("prompt_eval_count") or 0) + (answer.get("eval_count") or 0) >= self._context
        if is_full or answer.get("done") is False or answer.get("done_reason", "stop") != "stop":
            raise BadReply(_CUT_OFF)
        return answer["message"]["content"]
