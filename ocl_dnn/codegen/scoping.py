"""Keeping the code of several kernels apart in one source."""

import re
from collections.abc import Mapping

from . import library

_MACRO = re.compile(r"(?m)^#define (\w+)")
_TOKEN = re.compile(r'//.*|"(?:[^"\\\n]|\\.)*"|\b[A-Za-z_]\w*')


def apart(code: str, prefix: str, replacements: Mapping[str, str]) -> str:
    """Code whose functions and types have a prefix, and whose macros end with it. `replacements` renames others."""
    macros = set(_MACRO.findall(code))
    names = {name: prefix + name for name in library.defined(code) - macros} | dict(replacements)
    renamed = _TOKEN.sub(lambda token: names.get(token[0], token[0]), code)
    ended = (names.get(macro, macro) for macro in sorted(macros - {"INLINE"}))
    return "\n".join([renamed.strip(), *(f"#undef {macro}" for macro in ended)])
