"""Frozen features: computed once per image or text, and kept under hashes of it and of the model's weights."""

import functools
import hashlib
import itertools
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from noisylab.data.dataset import Dataset, Features
from noisylab.devices import choose_device
from noisylab.inputs.images import MAX_SIDE, Images, fingerprints, pixels
from noisylab.isolation import torch_defaults
from noisylab.models.hub import Encoder, weights_digest
from noisylab.models.network import has_bfloat16
from noisylab.models.sentences import SentenceEncoder

COMMIT = 128  # examples, the most that an interruption loses
CPU_BATCH = 4  # so that activations stay in the processor's cache
Encode = Callable[[Encoder, Iterable[np.ndarray]], Iterator[np.ndarray]]  # from chunks of pixels to their features


def features_of(dataset: Dataset, checkpoint: str) -> Features:
    if checkpoint not in dataset.features:
        dataset.features[checkpoint] = Features(weights_digest(checkpoint))
    return dataset.features[checkpoint]


def embedded(dataset: Dataset, checkpoint: str, part: str, ids: np.ndarray, encode: Encode | None) -> np.ndarray:
    """The frozen features of these examples of the part `train` or `test`. No others are computed."""
    images, parts = getattr(dataset, f"{part}_images"), features_of(dataset, checkpoint).parts
    if len(missing := ids[~parts[part][1][ids]] if part in parts else ids):
        found = embed(images[missing], checkpoint, dataset.ref.image_size or MAX_SIDE, dataset.ref.root, encode)
        vectors, there = parts.setdefault(
            part, (np.zeros((len(images), *found.shape[1:]), np.float32), np.zeros(len(images), bool))
        )
        vectors[missing], there[missing] = found, True
    return parts[part if len(ids) else "train"][0][ids]


def embed(images: Images, checkpoint: str, side: int, root: Path, encode: Encode | None = None) -> np.ndarray:
    """Features [N, 1, 1, D]: a vector is an image of one pixel with many channels."""

    def compute(chunks: list[list[int]]) -> Iterator[np.ndarray]:
        decoded = (pixels(images[places], (side, side, 3)) for places in chunks)
        return (encode or functools.partial(encode_here, "auto"))(Encoder(checkpoint, side), decoded)

    path = root / "features" / f"{weights_digest(checkpoint)}-{side}.sqlite"
    return _cached(fingerprints(images), path, f"images with {checkpoint}", compute)[:, None, None]


def embed_texts(texts: list[str], checkpoint: str, root: Path) -> np.ndarray:
    """Features [N, D]. Texts of like length go together, since a batch is padded to its longest."""
    order = np.argsort([len(text) for text in texts], kind="stable")

    def compute(chunks: list[list[int]]) -> Iterator[np.ndarray]:
        encoder = SentenceEncoder(checkpoint, choose_device("auto"))
        return (encoder([texts[order[place]] for place in places]) for places in chunks)

    keys = [hashlib.sha256(texts[place].encode()).digest() for place in order]
    path = root / "features" / f"{weights_digest(checkpoint)}-text.sqlite"
    return _cached(keys, path, f"texts with {checkpoint}", compute)[order.argsort()]


def _cached(
    keys: list[bytes], path: Path, what: str, compute: Callable[[list[list[int]]], Iterator[np.ndarray]]
) -> np.ndarray:
    """A vector per key. `compute` gets the places of those that are missing, in chunks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS features (image BLOB PRIMARY KEY, vector BLOB)")

        def stored(key: bytes) -> tuple[bytes] | None:
            return cache.execute("SELECT vector FROM features WHERE image = ?", [key]).fetchone()

        if missing := list({key: place for place, key in enumerate(keys) if not stored(key)}.values()):
            console = Console(stderr=True, markup=False, highlight=False)
            console.print(f"Computing features of {len(missing):,} {what}, once.", soft_wrap=True)
            chunks = [missing[start : start + COMMIT] for start in range(0, len(missing), COMMIT)]
            for places, vectors in zip(track(chunks, "features", console=console), compute(chunks), strict=True):
                with cache:
                    rows = [(keys[place], vector.tobytes()) for place, vector in zip(places, vectors, strict=True)]
                    cache.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)
        joined = bytearray().join(itertools.chain.from_iterable(stored(key) or () for key in keys))
    return np.frombuffer(joined, np.float32).reshape(len(keys), -1)


def encode_here(device: str, encoder: Encoder, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    encoder = encoder.to(choose_device(device))
    if encoder.mean.is_cpu and has_bfloat16(encoder.mean.device):
        encoder.model.set_attn_implementation("eager")  # torch's fused attention takes four times as long there
    return (_encode(encoder, images) for images in chunks)


def _encode(encoder: Encoder, images: np.ndarray) -> np.ndarray:
    device, threads = encoder.mean.device, torch.get_num_threads()

    def vectors(batch: np.ndarray) -> np.ndarray:
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            return encoder(torch.from_numpy(batch).to(device).permute(0, 3, 1, 2) / 255).float().cpu().numpy()

    if device.type != "cpu":
        return vectors(images)
    # Threads that each take a batch of their own never wait for each other.
    with torch_defaults(threads=1), ThreadPoolExecutor(threads) as pool:
        return np.concatenate([*pool.map(vectors, np.split(images, range(CPU_BATCH, len(images), CPU_BATCH)))])
