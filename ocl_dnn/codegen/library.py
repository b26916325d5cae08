"""The plain OpenCL C in cl_kernels/. A source gets only the definitions that it uses."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parents[1] / "cl_kernels"
_DEFINED = re.compile(
    r"(?m)^(?:#define (\w+)|(?:INLINE|static __attribute__\(.*?\)\)) [^(\n]*?(\w+)\("
    r"|DEFINE_\w+\((\w+)|(?:typedef .*|\}) (\w+)(?:\[.*\])?;)"
)
_PLAIN_LINES = r"(?:(?!#(?:if|else|elif|endif)).*\n)*"
_PTX_CHOICE = re.compile(rf"#if INLINE_PTX\n(?P<ptx>{_PLAIN_LINES})(?:#else\n(?P<twin>{_PLAIN_LINES}))?#endif\n")
_COMMENT = re.compile(r"//.*")
_WORD = re.compile(r"\b[A-Za-z_]\w*")


class Paragraph(NamedTuple):
    """Text between blank lines: what is taken or left as a whole."""

    text: str
    defines: frozenset[str]
    uses: frozenset[str]


@functools.lru_cache(maxsize=4096)
def paragraph(text: str) -> Paragraph:
    return Paragraph(text, defined(text), words(text))


def defined(text: str) -> frozenset[str]:
    """The names of its macros, functions and types."""
    return frozenset(name for match in _DEFINED.findall(text) for name in match if name)


@functools.cache
def read(file: str, ptx: bool) -> tuple[Paragraph, ...]:
    """A file's paragraphs with each plain `#if INLINE_PTX` decided, so that a portable source shows no PTX."""
    text = (_FOLDER / file).read_text(encoding="utf-8")
    text = _PTX_CHOICE.sub(lambda match: (match["ptx"] if ptx else match["twin"]) or "", text)
    return tuple(paragraph(part.strip()) for part in text.split("\n\n"))


@functools.lru_cache(maxsize=512)
def words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_COMMENT.sub("", text)))


def used(paragraphs: Iterable[Paragraph], needed: set[str]) -> list[str]:
    """The paragraphs that define a needed name, whose own needs join `needed`. Definitions must precede their uses."""
    kept = []
    for candidate in reversed(list(paragraphs)):
        if candidate.defines & needed:
            needed |= candidate.uses
            kept.append(candidate.text)
    return kept[::-1]


@functools.lru_cache(maxsize=512)
def tidied(source: str) -> str:
    """With single blank lines. Through the cache, the plans of many shapes hold one string."""
    return re.sub(r"\n{3,}", "\n\n", source)
