"""The models behind the semantic matcher: found by the driver, and loaded once by each worker."""

import functools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from decontam_spark.errors import DecontamError, InputError, one_line
from decontam_spark.models import folder_identity, quieten_transformers, require_extra
from decontam_spark.records import Array, Span

# On a worker, Spark's side fills these in: where the driver's copy of each model is, and the task's GPU.
shipped: dict[str, str] = {}
hardware: dict[str, Any] = {"device": None, "threads": None}
embedded: Counter[str] = Counter()  # by this process, for `decontam estimate`
_MOST_TOKENS = 256
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.msgpack", "*.ot", "*.md"]


def require_libraries() -> None:
    require_extra("semantic", "sentence_transformers")


@functools.cache
def _downloaded(name: str) -> str:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        folder = snapshot_download(name, ignore_patterns=[*_OTHER_RUNTIMES, "*.bin"])
        return (
            folder
            if any(Path(folder).rglob("*.safetensors"))
            else snapshot_download(name, ignore_patterns=_OTHER_RUNTIMES)
        )
    except Exception as error:  # its errors are those of whichever HTTP library it uses
        raise InputError(
            f"The model {name} is no folder, and could not be fetched ({one_line(error, 100)}). Check the name."
        ) from None


def folder_of(name: str) -> str:
    return shipped.get(name) or (os.path.abspath(name) if os.path.isdir(name) else _downloaded(name))


def identity_of(name: str) -> str:
    return folder_identity(folder_of(name))


@functools.cache
def _loaded(name: str, kind: str) -> Any:
    require_libraries()
    import sentence_transformers
    import torch

    quieten_transformers()
    if hardware["threads"]:
        torch.set_num_threads(hardware["threads"])
    folder = folder_of(name)
    try:
        model = getattr(sentence_transformers, kind)(folder, device=hardware["device"])
    except Exception as error:
        raise InputError(f"The model {name} cannot be loaded ({one_line(error, 150)}). Choose another.") from None
    if kind == "CrossEncoder":
        return model
    # Half precision is over twice as fast where the hardware has it, and moves a cosine by up to 0.01.
    if model.device.type == "cuda":
        return model.half()
    return model.to(torch.bfloat16) if getattr(torch.cpu, "_is_avx512_bf16_supported", bool)() else model


def device_of(name: str) -> str:
    return str(_loaded(name, "SentenceTransformer").device.type)


def windows(name: str, text: str, overlapping: bool) -> list[Span]:
    """Stretches of characters that the model reads whole, which cover the text between them."""
    model = _loaded(name, "SentenceTransformer")
    # Less the special tokens, and a few for a window that starts inside a word and is then tokenised differently.
    size = min(_MOST_TOKENS, model.max_seq_length or _MOST_TOKENS) - 4
    offsets = model.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)[
        "offset_mapping"
    ]
    stride = size // 2 if overlapping else size
    starts = range(0, max(min(1, len(offsets)), len(offsets) - size + stride), stride)
    return [(offsets[at][0], offsets[min(at + size, len(offsets)) - 1][1]) for at in starts]


def embed_windows(name: str, texts: Sequence[str]) -> Array:
    """Unit vectors, in the half precision in which they are stored, so that a stored one gives the same result."""
    model = _loaded(name, "SentenceTransformer")
    embedded["characters"] += sum(map(len, texts))
    batch = 16 if device_of(name) == "cpu" else 128
    return model.encode(list(texts), batch_size=batch, normalize_embeddings=True, show_progress_bar=False).astype(
        np.float16
    )


def embed(name: str, texts: Sequence[str]) -> Array:
    """A text that is too long for the model is the mean of its windows, never its beginning alone."""
    pieces = [[text[start:end] for start, end in windows(name, text, False)] or [" "] for text in texts]
    flat = [piece for some in pieces for piece in some]
    weighted = embed_windows(name, flat).astype(np.float32) * np.array(list(map(len, flat)), np.float32)[:, None]
    sums = np.add.reduceat(weighted, np.cumsum([0, *map(len, pieces[:-1])]))
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float16)


def judged(name: str, pairs: Sequence[tuple[str, str]]) -> Array:
    """A cross-encoder's belief, from 0 to 1, that each pair is the same problem."""
    import torch

    model = _loaded(name, "CrossEncoder")
    try:
        beliefs = np.asarray(model.predict(list(pairs), activation_fn=torch.nn.Sigmoid(), show_progress_bar=False))
        if beliefs.shape != (len(pairs),) or not np.isfinite(beliefs).all():
            raise ValueError("it does not give one score for each pair")
    except Exception as error:  # never "clean"
        raise DecontamError(f"The judge {name} failed: {one_line(error, 150)}. Choose another, or none.") from None
    return beliefs
