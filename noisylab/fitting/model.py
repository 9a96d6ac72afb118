"""The model that `fit` writes, and applying it to new data."""

import functools
import io
import logging
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from noisylab.config.trial_config import CHOSEN, Component
from noisylab.data import Examples
from noisylab.data.features import embed, encode_here
from noisylab.data.layout import Layout
from noisylab.data.options import default_root
from noisylab.data.splits import in_memory
from noisylab.devices import choose_device
from noisylab.errors import InputError
from noisylab.files import write_bytes, write_json
from noisylab.fitting.blend import Blend, State
from noisylab.inputs.collection import ReadOptions
from noisylab.inputs.images import MAX_SIDE, ImageFiles, Images, pixels
from noisylab.inputs.notes import Notes
from noisylab.methods import Method
from noisylab.models import ComputeSpec
from noisylab.models.hub import Encoder, weights_digest
from noisylab.seeding import seeded
from noisylab.storage import tensors
from noisylab.task import RunLength, Task
from noisylab.user_code import importable, modules_of

FORMAT = 3
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    settings: dict[str, Any]  # the whole config of the final training
    classes: tuple[str, ...]
    layout: Layout
    shape: tuple[int, ...]  # of the network's input
    mean: Tensor
    std: Tensor
    examples: int  # that it was trained on, which sizes some methods' buffers
    features_digest: str  # of the frozen model, if there is one
    state: dict[str, Tensor]
    temperature: float = 1.0  # divides the logits, so that confidence is calibrated; format 1 has none
    blend: State | None = None  # what is added to them; from format 3

    def save(self, folder: Path) -> None:
        stored = {name: getattr(self, name) for name in self.__dataclass_fields__}
        tensors.save(folder / "model.pt", stored | {"format": FORMAT, "layout": self.layout.model_dump()})
        columns = self.layout.model_dump(exclude={"columns": {"__all__": {"text": {"ngrams", "weights"}}}})["columns"]
        inputs = {"columns": columns} if columns else {}
        write_json(folder / "model.json", {"classes": self.classes, "input": self._standalone_shape} | inputs)
        self._export(folder / "model.pt2")

    @classmethod
    def load(cls, folder: Path) -> Model:
        stored = tensors.load(folder / "model.pt")
        if not isinstance(stored, dict) or "format" not in stored:
            raise InputError(f"{folder} has no readable model.pt. Give the folder that `noisylab fit` wrote.")
        if (version := stored.pop("format")) not in range(1, FORMAT + 1):
            raise InputError(f"{folder} has a model of format {version}, but this noisylab reads up to {FORMAT}.")
        return cls(layout=Layout.model_validate(stored.pop("layout")), **stored)

    def predict(self, path: Path) -> tuple[pd.Series, Tensor]:
        """The ids of the examples in a user's file or folder, and their probabilities [N, C]."""
        label, ignored, group = (self.settings.get(f"data.{name}") for name in ("label_column", "ignore", "group"))
        found, inputs = self.layout.read(
            path, ReadOptions(label, ignored, group=group, labels=False), self._root, Notes()
        )
        with importable(modules_of([type(self.method)])):
            return found.ids, self.probabilities(inputs.images)

    def probabilities(self, inputs: Images) -> Tensor:
        margin, asked = self.layout.margin, self._device
        if checkpoint := self.settings["data.features"]:
            if weights_digest(checkpoint) != self.features_digest:
                raise InputError(f"{checkpoint} is no longer the model that training saw. Fit again.")
            inputs, margin = embed(inputs, checkpoint, self._side, self._root, functools.partial(encode_here, asked)), 0
        elif not isinstance(inputs, ImageFiles):
            inputs = pixels(inputs, self.layout.each)
        examples = Examples(in_memory(inputs), torch.zeros(len(inputs)), self.mean, self.std, margin=margin)
        return self.predict_examples(examples)

    @torch.no_grad()
    def predict_examples(self, examples: Examples) -> Tensor:
        device = choose_device(self._device)
        head = Head(self).to(device)
        return torch.cat([head(batch.x).softmax(dim=1).cpu() for batch in examples.to(device).in_order()])

    @functools.cached_property
    def method(self) -> Method:
        settings = self.settings
        sections = [section for section in ("model", "transition", "method") if CHOSEN[section].key in settings]
        parts = {section: Component.of(section, settings[CHOSEN[section].key], settings) for section in sections}
        lengths = settings["train.warmup"], RunLength(settings["train.epochs"]), settings["train.batch_size"]
        labels = torch.zeros(self.examples, dtype=torch.long)
        task = Task(len(self.classes), self.shape, labels, *lengths, parts["model"].options, ComputeSpec())
        with seeded(labels.device, "replaced weights"):
            method = parts["method"].build(task, parts.get("transition"))
        method.load_state_dict(self.state)
        return method.eval()

    @property
    def _device(self) -> str:
        return "cpu" if self.settings["train.device"] == "cpu" else "auto"  # this may be another machine

    @property
    def _root(self) -> Path:
        root = Path(self.settings["data.root"])
        return root if root.is_dir() else default_root()

    @property
    def _side(self) -> int:
        return self.settings["data.image_size"] or MAX_SIDE

    @property
    def _standalone_shape(self) -> tuple[int, ...]:
        if self.settings["data.features"]:
            return 3, self._side, self._side
        return self.shape[:1] if self.layout.columns else self.shape

    def _export(self, path: Path) -> None:
        """The whole model as a graph that PyTorch runs without noisylab."""
        checkpoint = self.settings["data.features"]
        encoder = Encoder(checkpoint, self._side) if checkpoint else None
        scale = 1 if checkpoint or self.layout.columns else 255
        standalone = Standalone(encoder, Head(replace(self)), self.mean / scale, self.std / scale)
        standalone.eval().requires_grad_(False)
        content = io.BytesIO()
        try:
            with warnings.catch_warnings(action="ignore"):
                example = (torch.rand(2, *self._standalone_shape, generator=torch.Generator()),)
                torch.export.save(
                    torch.export.export(standalone, example, dynamic_shapes=[{0: torch.export.Dim.AUTO}]), content
                )
        except Exception as error:  # a user's own method may do what a graph cannot; model.pt still holds it
            logger.warning("%s was not written: %s", path, str(error).strip().splitlines()[0])
            path.unlink(missing_ok=True)
            return
        write_bytes(path, content.getvalue())


class Head(nn.Module):
    """From standardised inputs to calibrated logits."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.method, self.temperature = model.method, model.temperature
        self.blend = Blend(model.blend or {"bias": torch.zeros(len(model.classes))})

    def forward(self, x: Tensor) -> Tensor:
        return self.method(x) / self.temperature + self.blend(x.flatten(1))


class Standalone(nn.Module):
    """From images [B, channels, H, W] in [0, 1], or features [B, D], to logits."""

    mean: Tensor
    std: Tensor

    def __init__(self, encoder: nn.Module | None, head: Head, mean: Tensor, std: Tensor) -> None:
        super().__init__()
        self.encoder, self.head = encoder or nn.Identity(), head
        self.register_buffer("mean", mean.view(-1, 1, 1))
        self.register_buffer("std", std.view(-1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.encoder(x)
        return self.head(((x if x.dim() == 4 else x[:, :, None, None]) - self.mean) / self.std)
