"""Einsum, as products of one pair of operands after another."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import ocl_dnn as dnn

from ...core.errors import InvalidArgument
from .. import calls
from ..calls import Value
from ..context import Context
from .registry import operator

_ELLIPSIS = "012345"  # labels for the dims that "..." stands for


class _Term(NamedTuple):
    x: Value
    labels: str

    def arranged(self, labels: str) -> Value:
        return self.x.transpose([self.labels.index(label) for label in labels])

    def extents(self, labels: str) -> list[int]:
        return [self.x.shape[self.labels.index(label)] for label in labels]

    def keeping(self, wanted: Collection[str]) -> "_Term":
        """Summed over the other labels."""
        dims = tuple(dim for dim, label in enumerate(self.labels) if label not in wanted)
        x = calls.reduce(self.x, "sum", dims, dtype=self.x.dtype) if dims else self.x
        return _Term(x, "".join(label for label in self.labels if label in wanted))


@operator("Einsum")
def einsum(node: Context, *inputs: Value, equation: str) -> Value:
    left, arrow, right = equation.replace(" ", "").partition("->")
    spelt = [_spelt_out(labels, x.ndim) for labels, x in zip(left.split(","), inputs, strict=True)]
    counts = Counter("".join(spelt))
    shared = "".join(label for label in _ELLIPSIS if label in counts)
    once = "".join(sorted(label for label in counts if counts[label] == 1 and label not in shared))
    output = right.replace("...", shared) if arrow else shared + once
    result, *others = (_diagonals(_Term(x, labels)) for x, labels in zip(inputs, spelt, strict=True))
    for place, term in enumerate(others):
        result = _product(result, term, output + "".join(later.labels for later in others[place + 1 :]))
    return result.keeping(output).arranged(output)


def _spelt_out(labels: str, rank: int) -> str:
    missing = rank - len(labels.replace("...", ""))
    spelt = labels.replace("...", _ELLIPSIS[len(_ELLIPSIS) - missing :])
    if len(spelt) != rank:
        raise InvalidArgument(f"the term {labels!r} does not fit an input of {rank} dims")
    return spelt


def _diagonals(term: _Term) -> _Term:
    for label, count in Counter(term.labels).items():
        if count > 1:
            dims = sorted(range(len(term.labels)), key=lambda dim: term.labels[dim] == label)
            x, extent = term.x.transpose(dims), term.extents(label)[0]
            step = sum(extent**power for power in range(count))
            term = _Term(
                x.reshape(*x.shape[:-count], extent**count)[..., ::step], term.labels.replace(label, "") + label
            )
    return term


def _product(a: _Term, b: _Term, wanted: str) -> _Term:
    # A dim that one side broadcasts is summed on the other alone.
    paired = "".join(label for label in a.labels if label in b.labels and a.extents(label) == b.extents(label))
    a, b = a.keeping(wanted + paired), b.keeping(wanted + paired)
    batch = "".join(label for label in a.labels if label in b.labels and label in wanted)
    depth = "".join(label for label in a.labels if label not in wanted)
    rows, columns = ("".join(label for label in term.labels if label not in batch + depth) for term in (a, b))

    def matrices(term: _Term, first: str, second: str) -> Value:
        sides = (math.prod(term.extents(labels)) for labels in (first, second))
        return term.arranged(batch + first + second).reshape(*term.extents(batch), *sides)

    y = dnn.matmul(matrices(a, rows, depth), matrices(b, depth, columns), dtype=a.x.dtype)
    return _Term(y.reshape((*y.shape[:-2], *a.extents(rows), *b.extents(columns))), batch + rows + columns)
