"""An embedding model that runs on this machine.

A folder of ONNX files is run by onnxruntime alone, which loads in half the time of fastembed and so suits a hook.
fastembed runs the models that it knows by name, since it knows how each is pooled and prompted.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from memlib.commands.search.embeddings.embedder import NO_EXTRA, Embedder, Unavailable
from memlib.local.invocation import runnable

DEFAULT_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MOST_TOKENS = 256
"""How much of a text is read. Sentence models are trained on no more."""

Embed = Callable[[Sequence[str], bool], object]

_loaded: dict[tuple[str, Path], Embed] = {}
_loading = Lock()


def local_model(name: str, cache: Path, *, download: bool) -> Embedder:
    """Load one of fastembed's models, a Hugging Face repository or a folder. Only `download` uses the network."""
    name = name or DEFAULT_LOCAL_MODEL
    advice = "Check embeddings.model and the network." if download else f"Run {runnable('reindex')} to fetch it."
    with _loading, _failures(f"The model {name} cannot be loaded", advice):
        if (name, cache) not in _loaded:
            _loaded[name, cache] = _load(name, cache, download)

    def embed(texts: Sequence[str], are_queries: bool) -> object:
        with _failures(f"The model {name} failed", "Check embeddings.model."):
            return _loaded[name, cache](texts, are_queries)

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


def _load(name: str, cache: Path, download: bool) -> Embed:
    # A local model must not report on its use, and the runtime reads this as it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if (folder := Path(name).expanduser()).is_absolute():
        return _from_folder(folder)
    if name != DEFAULT_LOCAL_MODEL and (embed := _from_fastembed(name, cache, download)):
        return embed
    try:
        return _from_folder(_fetched(name, cache))
    except Exception:
        if not download:
            raise
    return _from_folder(_download(name, cache))


def _from_folder(folder: Path) -> Embed:
    """Load a model whose vector is the mean of its tokens' vectors."""
    if not (weights := _weights(folder)):
        raise FileNotFoundError(folder / WEIGHTS[-1])
    import numpy
    from tokenizers import Tokenizer, Truncation

    # The tokenizer is built outside Python, and so can be while the runtime is imported.
    with ThreadPoolExecutor(1) as pool:
        compiling = pool.submit(Tokenizer.from_file(folder / "tokenizer.json").compile)
        session = _session(weights)
    tokenizer = compiling.result()
    longest = json.loads((folder / "config.json").read_bytes()).get("max_position_embeddings", MOST_TOKENS)
    truncation = Truncation(min(longest, MOST_TOKENS))

    def embed(text: str) -> object:
        ids = numpy.array([tokenizer.encode(text, padding=None, truncation=truncation).ids], numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        output = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0][0]
        return numpy.atleast_2d(output).mean(axis=0)

    # One at a time: a quantized model's vector would otherwise depend on the other texts of its batch.
    return lambda texts, _: list(map(embed, texts))


def _session(weights: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # One short text gains little from more threads, and they would spin while the user's own programs wait.
    options.intra_op_num_threads = 1
    # Optimising the graph would more than double the time to load it, and save an eighth on each text.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


def _from_fastembed(name: str, cache: Path, download: bool) -> Embed | None:
    from fastembed import TextEmbedding

    if name.lower() not in {each["model"].lower() for each in TextEmbedding.list_supported_models()}:
        return None
    model = TextEmbedding(name, str(cache), local_files_only=not download)
    return lambda texts, asks: list((model.query_embed if asks else model.passage_embed)(texts, batch_size=1))


def _fetched(name: str, cache: Path) -> Path:
    """Return a repository's folder in the hub's cache, without the time that importing the hub's client takes."""
    repository = cache / f"models--{name.replace('/', '--')}"
    return repository / "snapshots" / (repository / "refs" / "main").read_text(encoding="ascii")


def _download(name: str, cache: Path) -> Path:
    """Fetch a repository with the first kind of weights that it has, replacing damaged files."""
    from huggingface_hub import snapshot_download

    for weights in WEIGHTS:
        files = ["config.json", "tokenizer.json", weights]
        folder = Path(snapshot_download(name, cache_dir=cache, allow_patterns=files, force_download=True))
        if _weights(folder):
            break
    return folder


def _weights(folder: Path) -> Path | None:
    return next((folder / weights for weights in WEIGHTS if (folder / weights).is_file()), None)
