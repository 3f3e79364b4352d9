"""A model that runs on this machine, through fastembed."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from memlib.commands.search.embeddings.model import NO_EXTRA, Embedder, Unavailable

if TYPE_CHECKING:
    from fastembed import TextEmbedding


DEFAULT = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

_loaded: dict[tuple[str, Path], "TextEmbedding"] = {}
_loading = Lock()


def local_model(name: str, cache: Path, *, download: bool) -> Embedder:
    """One of fastembed's models, a Hugging Face repository or a folder. Only `download` uses the network."""
    name = name or DEFAULT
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
        return load(_snapshot(name, cache, download=False))
    except Exception:
        if not download:
            raise
    return load(_snapshot(name, cache, download=True))


def _snapshot(name: str, cache: Path, *, download: bool) -> Path:
    """The repository's folder, with the first kind of weights that it has. A download replaces damaged files."""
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
