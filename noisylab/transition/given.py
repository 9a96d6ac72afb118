"""Matrices that are given, not estimated."""

from pathlib import Path
from typing import ClassVar

import torch
from pydantic import PrivateAttr, field_validator
from torch import Tensor

from noisylab.models import Network
from noisylab.options import option
from noisylab.task import Loop
from noisylab.transition.base import TRANSITIONS, FixedTransition
from noisylab.transition.matrix_file import read_matrix


@TRANSITIONS.register("oracle")
class Oracle(FixedTransition):
    """The true T, averaged over each class where the noise depends on the example."""

    class Options(FixedTransition.Options):
        error: float = option(0.0, "Take this much from each diagonal entry and spread it over the row.", ge=0, le=1)

        @property
        def uses_true_noise(self) -> bool:
            return True

    needs_warmup: ClassVar[bool] = False

    def compute(self, loop: Loop, net: Network) -> Tensor:
        assert self.task.true_noise is not None
        matrix = self.task.true_noise.matrix
        same = torch.eye(len(matrix))
        moved = matrix.diagonal().clamp_max(self.options.error)[:, None]
        return matrix + moved * ((1 - same) / (len(matrix) - 1) - same)


@TRANSITIONS.register("file")
class FromFile(FixedTransition):
    """A matrix of your own, from a CSV, TSV, text or .npy file with a row per clean class."""

    class Options(FixedTransition.Options):
        path: Path = option(..., "The file.")
        _rows: list[list[float]] = PrivateAttr()  # read by the driver, so workers need not see the file

        @field_validator("path")
        @classmethod
        def _absolute(cls, path: Path) -> Path:
            return path.expanduser().absolute()

        def check(self, class_names: tuple[str, ...]) -> None:
            self._rows = read_matrix(self.path, class_names).tolist()

        def identity(self) -> dict:
            return {"rows": self._rows}

    needs_warmup: ClassVar[bool] = False

    def compute(self, loop: Loop, net: Network) -> Tensor:
        return torch.tensor(self.options._rows)
