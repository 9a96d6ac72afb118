"""Pretrained models, from the Hugging Face hub or a local folder, and the encoder of images."""

import functools
import hashlib
import inspect
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from noisylab.errors import InputError
from noisylab.files import read_json
from noisylab.isolation import log_level

DEFAULT_CHECKPOINT = "facebook/dinov2-small"
FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]  # no code and no pickles
TOKENIZER_FILES = ["tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt", "*.model", "1_Pooling/*.json"]
MAX_TIMEOUT = 86_400  # seconds; the hub's client overflows on the huge ones that people set for no limit
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def checkpoint_name(name: str) -> str:
    """Trials run in another folder, so a local checkpoint needs its absolute path."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if folder.is_dir() else name


def folder_of(checkpoint: str, tokenizer: bool = False) -> Path:
    """Downloads a hub model once. After that the hub is not asked again, so the weights never change."""
    if Path(checkpoint).is_dir():
        return Path(checkpoint)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

    try:
        needed = ["model.safetensors", "tokenizer_config.json"][: 1 + tokenizer]
        if all(isinstance(file := try_to_load_from_cache(checkpoint, name), str) for name in needed):
            return Path(str(file)).parent
        with patch.object(constants, "HF_HUB_ETAG_TIMEOUT", min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT)):
            return Path(str(snapshot_download(checkpoint, allow_patterns=[*FILES, *TOKENIZER_FILES])))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{checkpoint} is no folder, and the Hugging Face hub did not give it ({str(error).splitlines()[0]}). "
            "Name a folder that holds the model, or do without one: "
            "model.name=cnn for images, data.text_encoder=none for text."
        ) from None


def weights_digest(checkpoint: str) -> str:
    files = sorted(file for pattern in FILES for file in folder_of(checkpoint).glob(pattern))
    return _digest(tuple((file, file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files))


@functools.cache
def _digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    digest = hashlib.sha256()
    for file, *_ in files:
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]


class Encoder(nn.Module):
    """From images in [0, 1], grey or RGB, to a feature vector each."""

    mean: Tensor
    std: Tensor

    def __init__(self, checkpoint: str, side: int) -> None:
        super().__init__()
        folder, self.side = folder_of(checkpoint), side
        try:
            whole, loading = load_model(folder)
            self.model = getattr(whole, "vision_model", whole)  # CLIP and SigLIP also have a model of texts
            is_resized = getattr(self.model.config, "image_size", side) != side
            can_resize = "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
            self.arguments = {"interpolate_pos_encoding": True} if is_resized and can_resize else {}
            # A classifier's checkpoint has no weights for the pooler, which would then be random.
            self.pooled = not any("pooler" in name for name in loading["missing_keys"])
            for name, values in zip(("mean", "std"), _normalization(folder), strict=True):
                self.register_buffer(name, torch.tensor(values).view(-1, 1, 1), persistent=False)
            with torch.no_grad():
                self.width = self.eval()(torch.zeros(1, 3, side, side)).shape[1]
        except (OSError, ValueError, TypeError, ImportError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"{checkpoint} cannot be used as a model of {side}-pixel images: {cause}") from None

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != (self.side, self.side):
            x = nn.functional.interpolate(x, self.side, mode="bicubic")
        output = self.model(pixel_values=(x - self.mean) / self.std, **self.arguments)
        pooled = getattr(output, "pooler_output", None) if self.pooled else None
        if pooled is not None:
            return pooled.flatten(1)
        states = output.last_hidden_state
        return states.mean(dim=(2, 3)) if states.dim() == 4 else states[:, 0]  # a feature map, or a class token


def load_model(folder: Path) -> tuple[Any, dict[str, Any]]:
    from transformers import AutoModel, logging

    with log_level("transformers", logging.ERROR), ExitStack() as stack:
        if logging.is_progress_bar_enabled():
            logging.disable_progress_bar()
            stack.callback(logging.enable_progress_bar)
        return AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,  # in a checkpoint's own half precision, small steps would round away
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,
            output_loading_info=True,
        )


def _normalization(folder: Path) -> tuple[list[float], list[float]]:
    processor: Any = read_json(folder / "preprocessor_config.json") or {}
    timm = read_json(folder / "config.json").get("pretrained_cfg", {})
    return processor.get("image_mean", timm.get("mean", IMAGENET[0])), processor.get(
        "image_std", timm.get("std", IMAGENET[1])
    )
