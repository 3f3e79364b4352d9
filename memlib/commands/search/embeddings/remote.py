"""Embedding models behind an HTTP endpoint."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from memlib.commands.search.embeddings.embedder import Embedder, Unavailable
from memlib.config import Config
from memlib.models.endpoint import BEARER, Endpoint
from memlib.models.model import NoAnswer

Send = Callable[[str, object], Any]
"""A function that posts a body to a path below the provider's address."""


def _openai(send: Send, model: str, texts: Sequence[str], are_queries: bool, **more: str) -> object:
    data = send("embeddings", {"model": model, "input": texts, **more})["data"]
    by_place = {each.get("index", place): each["embedding"] for place, each in enumerate(data)}
    return [by_place[place] for place in range(len(data))]


def _voyage(send: Send, model: str, texts: Sequence[str], are_queries: bool) -> object:
    return _openai(send, model, texts, are_queries, input_type="query" if are_queries else "document")


def _gemini(send: Send, model: str, texts: Sequence[str], are_queries: bool) -> object:
    model, task = f"models/{model.removeprefix('models/')}", _task(are_queries)
    requests = [{"model": model, "content": {"parts": [{"text": text}]}, "taskType": task} for text in texts]
    return [each["values"] for each in send(f"{model}:batchEmbedContents", {"requests": requests})["embeddings"]]


def _vertex(send: Send, model: str, texts: Sequence[str], are_queries: bool) -> object:
    instances = [{"content": text, "task_type": _task(are_queries)} for text in texts]
    reply = send(f"publishers/google/models/{model}:predict", {"instances": instances})
    return [each["embeddings"]["values"] for each in reply["predictions"]]


def _task(are_queries: bool) -> str:
    return "RETRIEVAL_QUERY" if are_queries else "RETRIEVAL_DOCUMENT"


class RemoteProvider(NamedTuple):
    """How one service is called, with its usual address, model and key."""

    call: Callable[[Send, str, Sequence[str], bool], object]
    url: str
    model: str
    key_variable: str = ""
    batch: int = 64
    header: tuple[str, str] = BEARER


PROVIDERS = {
    "openai": RemoteProvider(_openai, "https://api.openai.com/v1", "text-embedding-3-small", "OPENAI_API_KEY"),
    "voyage": RemoteProvider(_voyage, "https://api.voyageai.com/v1", "voyage-3.5-lite", "VOYAGE_API_KEY"),
    "ollama": RemoteProvider(_openai, "http://localhost:11434/v1", "nomic-embed-text", batch=16),
    "gemini": RemoteProvider(
        _gemini,
        "https://generativelanguage.googleapis.com/v1beta",
        "gemini-embedding-001",
        "GEMINI_API_KEY",
        header=("x-goog-api-key", "{}"),
    ),
    # Its address names the user's project and region, so there is no usual one.
    "vertex": RemoteProvider(_vertex, "", "gemini-embedding-001", batch=16),
}
_PREFIXES = {"nomic-embed-text": ("search_document: ", "search_query: ")}
"""By a part of a model's name, what it was trained to see before a line and before a query. No server adds it."""


def remote_model(config: Config, *, retries: int) -> Embedder:
    """Return the model that the settings name. Raises `Unavailable`, with nothing sent, if they are unusable."""
    if not (provider := PROVIDERS.get(name := config.get("embeddings.provider"))):
        raise Unavailable(
            f"There is no provider {name!r}. Set embeddings.provider to off, local, {', '.join(PROVIDERS)}."
        )
    model = config.get("embeddings.model") or provider.model
    try:
        endpoint = Endpoint(config, "embeddings", provider.url, provider.key_variable)
        send = partial(endpoint.post, headers=endpoint.credentials(provider.header), retries=retries)
    except NoAnswer as error:
        raise Unavailable(str(error)) from None

    prefixes = next((prefixes for part, prefixes in _PREFIXES.items() if part in model.lower()), ("", ""))

    def embed(texts: Sequence[str], are_queries: bool) -> object:
        try:
            return provider.call(send, model, [prefixes[are_queries] + text for text in texts], are_queries)
        except NoAnswer as error:
            raise Unavailable(str(error)) from None
        except (LookupError, TypeError, AttributeError):
            raise Unavailable(f"The reply is not what {name} sends. Check embeddings.provider and its url.") from None

    # On Vertex, Gemini's models take one text at a time.
    batch = 1 if name == "vertex" and model.startswith("gemini") else provider.batch
    return Embedder(f"{name} {endpoint.url} {model} {prefixes[0]}".strip(), batch, embed)
