"""Sending the user's classes to workers that have never seen their files."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ray import cloudpickle

from noisylab.config.spec import TrialSpec
from noisylab.user_code import SourceFile, importable, is_local


@dataclass(frozen=True)
class Parcel:
    """A module that defines a class travels by value, so that it is not run again. Those it imports travel as text."""

    content: bytes
    modules: Mapping[str, SourceFile]

    @classmethod
    def of(cls, content: Any, specs: Sequence[TrialSpec]) -> Parcel:
        modules = {name: file for spec in specs for name, file in spec.modules.items()}
        homes = {base.__module__ for spec in specs for kind in spec.kinds for base in kind.__mro__}
        homes = (homes & modules.keys() & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
        by_value = [sys.modules[name] for name in homes if is_local(modules[name].path)]
        for module in by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cls(cloudpickle.dumps(content), modules)
        finally:
            for module in by_value:
                cloudpickle.unregister_pickle_by_value(module)

    def unpack(self) -> Any:
        with importable(self.modules):
            return cloudpickle.loads(self.content)
