"""The embedding models: what a search needs of one, the one on this machine, and those behind an endpoint."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

from memlib.config import Config
from memlib.errors import MemlibError
from memlib.models.endpoint import BEARER, Endpoint
from memlib.models.model import NoAnswer

if TYPE_CHECKING:
    from fastembed import TextEmbedding


NO_EXTRA = "Embeddings need an extra that is not installed. Run `pip install 'memlib[embeddings]'`."


class Unavailable(MemlibError):
    """The model cannot be used now. The message gives the cause and the next step, and never a key."""


class Embedder(NamedTuple):
    """A model that turns texts into vectors."""

    name: str
    """A name that differs between any two models whose vectors cannot be compared."""
    batch: int
    """The most texts in one call of `embed`."""
    embed: Callable[[Sequence[str], bool], object]
    """Given texts and whether they are queries, returns an unchecked vector for each, or raises `Unavailable`."""


# A model that runs on this machine, through fastembed

DEFAULT_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

_loaded: dict[tuple[str, Path], "TextEmbedding"] = {}
_loading = Lock()


def local_model(name: str, cache: Path, *, download: bool) -> Embedder:
    """Load one of fastembed's models, a Hugging Face repository or a folder. Only `download` uses the network."""
    name = name or DEFAULT_LOCAL_MODEL
    advice = "Check embeddings.model and the network." if download else "Run `memlib reindex` to fetch it."
    with _loading, _failures(f"The model {name} cannot be loaded", advice):
        if (name, cache) not in _loaded:
            _loaded[name, cache] = _load(name, cache, download)
    model = _loaded[name, cache]

    def embed(texts: Sequence[str], are_queries: bool) -> object:
        # One at a time: a quantized model's vector would otherwise depend on the other texts of its batch.
        with _failures(f"The model {name} failed", "Check embeddings.model."):
            return list((model.query_embed if are_queries else model.passage_embed)(texts, batch_size=1))

    return Embedder(f"local {name}", 64, embed)


@contextmanager
def _failures(what: str, advice: str) -> Iterator[None]:
    """Turn any failure of the local model into `Unavailable`."""
    try:
        yield
    except ImportError:
        raise Unavailable(NO_EXTRA) from None
    except Exception as error:  # The hub, the tokenizer and the runtime have no narrower class in common.
        raise Unavailable(f"{what} ({type(error).__name__}). {advice}") from error


def _load(name: str, cache: Path, download: bool) -> "TextEmbedding":
    # A local model must not report on its use, and the runtime reads this as it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    known = {each["model"].lower() for each in TextEmbedding.list_supported_models()}
    if name.lower() in known:
        return TextEmbedding(name, str(cache), local_files_only=not download)

    def load(folder: Path) -> TextEmbedding:
        if not (weights := _weights(folder)):
            raise FileNotFoundError(folder / WEIGHTS[-1])
        alias = f"memlib/{folder}/{weights}"
        if alias.lower() not in known:
            size = json.loads((folder / "config.json").read_bytes()).get("hidden_size", 1)
            TextEmbedding.add_custom_model(alias, PoolingType.MEAN, True, ModelSource(hf=name), size, weights)
            known.add(alias.lower())
        return TextEmbedding(alias, str(cache), specific_model_path=str(folder))

    if (folder := Path(name).expanduser()).is_absolute():
        return load(folder)
    try:
        return load(_repository_folder(name, cache, download=False))
    except Exception:
        if not download:
            raise
    return load(_repository_folder(name, cache, download=True))


def _repository_folder(name: str, cache: Path, *, download: bool) -> Path:
    """Return a repository's folder, with the first kind of weights that it has. A download replaces damaged files."""
    from huggingface_hub import snapshot_download

    for weights in WEIGHTS:
        files = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", weights]
        found = snapshot_download(
            name,
            cache_dir=cache,
            allow_patterns=files if download else files[:-1],
            local_files_only=not download,
            force_download=download,
        )
        if _weights(folder := Path(found)):
            break
    return folder


def _weights(folder: Path) -> str | None:
    return next((weights for weights in WEIGHTS if (folder / weights).is_file()), None)


# Models behind an HTTP endpoint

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
    "vertex": RemoteProvider(_vertex, "", "text-embedding-005", batch=16),
}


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

    def embed(texts: Sequence[str], are_queries: bool) -> object:
        try:
            return provider.call(send, model, texts, are_queries)
        except NoAnswer as error:
            raise Unavailable(str(error)) from None
        except (LookupError, TypeError, AttributeError):
            raise Unavailable(f"The reply is not what {name} sends. Check embeddings.provider and its url.") from None

    return Embedder(f"{name} {endpoint.url} {model}", provider.batch, embed)
