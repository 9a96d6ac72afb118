"""Hyperparameter studies on learning with noisy labels. `__init__.pyi` lists the public names."""

import lazy_loader

from noisylab.isolation import process_restored
from noisylab.version import __version__ as __version__

# Names are imported on first use, so that `--help` does not wait for torch.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = process_restored()(_import)
