"""YAML without its traps: repeated keys, text taken for dates or octal numbers, and anchors that explode."""

import re
from pathlib import Path
from typing import Any

import yaml

from noisylab.errors import InputError
from noisylab.files import read_user_text

MAX_BYTES = 10_000_000
MAX_VALUES = 2_000_000  # with every anchor expanded
MAX_DEPTH = 30


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        for key in keys:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_text(self, node: yaml.ScalarNode) -> str:
        return node.value

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        """As people mean it: 010 is ten, and 1:30 is no number."""
        if re.fullmatch(r"[+-]?\d{1,100}", node.value):
            return int(node.value)
        if ":" in node.value or len(node.value) > 100:
            return node.value
        return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_text)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_number)


def read_yaml(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES // 10**6} MB that a space may take.")
    text = read_user_text(path)
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        if _expanded_size(root, {}, 0) > MAX_VALUES:
            raise InputError(f"{path} has over {MAX_VALUES:,} values once its anchors are expanded.")
        return loader.construct_document(root)
    except RecursionError:
        raise InputError(f"{path} nests lists or mappings over {MAX_DEPTH} deep.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(f"{path}, line {line}: {error.problem}.") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, KeyError) as error:  # the last two from a value that belies its tag
        raise InputError(f"{path} is not YAML: {error}") from None


def _expanded_size(node: yaml.Node, sizes: dict[tuple[int, int], int], depth: int) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1
    if depth > MAX_DEPTH:
        raise RecursionError
    if (id(node), depth) not in sizes:
        children = [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
        sizes[id(node), depth] = 1 + sum(_expanded_size(child, sizes, depth + 1) for child in children)
    return sizes[id(node), depth]
