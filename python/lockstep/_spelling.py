"""Python values as the text of a config, or of an override."""

import json
import math
import numbers
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence

from lockstep.errors import ArgumentError

# PyYAML leaves 1e-3 as text, where nequip and Lockstep read a number.
_NUMBER_LEFT_AS_TEXT = re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+", re.ASCII)
# What YAML refuses, or reads as a line's end, and JSON does not escape.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def config_text(config: Mapping[str, object]) -> str:
    return _spell(config, _quote_for_yaml) + "\n"


def override_text(key: str, value: object) -> str:
    """Without a prefix of its own, the key is changed or added."""
    return f"{'' if key.startswith(('+', '~')) else '++'}{key}={_spell(value, _quote_for_override)}"


def _quote_for_yaml(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def _quote_for_override(text: str) -> str:
    if text.endswith("\\"):
        raise ArgumentError(f"an override's text cannot end in a backslash: {text!r}")
    return '"' + text.replace('"', '\\"') + '"'


def _spell(value: object, quote: Callable[[str], str]) -> str:
    value = _plain(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        number = float(value)
        dotted = not math.isfinite(number) and quote is _quote_for_yaml  # an override says inf, and YAML .inf
        return repr(number).replace("inf", ".inf").replace("nan", ".nan") if dotted else repr(number)

    if isinstance(value, str):
        return value if _NUMBER_LEFT_AS_TEXT.fullmatch(value) else quote(value)
    if isinstance(value, os.PathLike):
        return quote(os.fsdecode(value))

    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{quote(str(key))}: {_spell(item, quote)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return "[" + ", ".join(_spell(item, quote) for item in value) + "]"
    raise TypeError(f"a config holds numbers, text, paths, lists and mappings, not {type(value).__name__}")


def _plain(value: object) -> object:
    """NumPy's values as Python's, and OmegaConf's with their interpolations left for Lockstep to resolve."""
    omegaconf = sys.modules.get("omegaconf")
    if omegaconf and omegaconf.OmegaConf.is_config(value):
        return omegaconf.OmegaConf.to_container(value, resolve=False)
    return value.tolist() if hasattr(value, "tolist") else value
