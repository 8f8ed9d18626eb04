"""Branches, loops and sequences. Loops are unrolled, and a sequence is a list of tensors."""

from typing import Any, Callable, Optional, Sequence

from .._algebra import axis_of, concat, integers, where
from .._tensor import Tensor, TensorSequence, constant
from .table import OPERATORS, operator

_MOST_TRIPS = 4096
Body = Callable[..., list[Any]]


@operator("If")
def _if(condition: Tensor, *, then_branch: Body, else_branch: Body) -> list[Any]:
    if condition.is_constant:
        return then_branch() if condition.array().item() else else_branch()
    results = list(zip(then_branch(), else_branch()))
    if any(isinstance(a, TensorSequence) or a.shape != b.shape for a, b in results):
        raise ValueError("its branches give sequences or different shapes, so a shape depends on "
                         "the data")
    return [where(condition.reshape(), a, b) for a, b in results]


def _stacked(parts: Sequence[Tensor], axis: int) -> Tensor:
    return concat([part.unsqueeze(axis_of(axis, part.rank + 1)) for part in parts], axis)


@operator("Loop")
def _loop(limit: Optional[Tensor], condition: Optional[Tensor] = None, *initial: Any, body: Body
          ) -> list[Any]:
    goes_on, carried = condition or constant(True, "bool"), list(initial)
    trips = list[list[Tensor]]()
    while not limit or len(trips) < integers(limit)[0]:
        if not goes_on.is_constant:
            raise ValueError("its number of trips depends on the data, but must be known when the "
                             "model is compiled")
        if not goes_on.array().item():
            break
        if len(trips) == _MOST_TRIPS:
            raise ValueError(f"a loop is unrolled, and may have at most {_MOST_TRIPS} trips")
        goes_on, *results = body(constant(len(trips), "i64"), goes_on, *carried)
        carried = results[:len(initial)]
        trips.append(results[len(initial):])
    return [*carried, *(_stacked(parts, 0) for parts in zip(*trips))]


@operator("SplitToSequence")
def _split_to_sequence(x: Tensor, split: Optional[Tensor] = None, *, axis: int = 0,
                       keepdims: int = 1) -> TensorSequence:
    lengths = integers(split or 1)
    if not split or not split.rank:
        count, left = divmod(x.shape[axis_of(axis, x.rank)], lengths[0])
        if count > _MOST_TRIPS:
            raise ValueError(f"a sequence may have at most {_MOST_TRIPS} tensors")
        lengths = lengths * count + [left] * (left > 0)
    parts = OPERATORS["Split"](x, lengths, axis=axis, outputs=len(lengths))
    return TensorSequence(parts if split or keepdims else [part.walk(axis, 0) for part in parts])


@operator("SequenceInsert")
def _sequence_insert(sequence: TensorSequence, x: Tensor, position: Optional[Tensor] = None
                     ) -> TensorSequence:
    at = integers(position or len(sequence.items))[0]
    return TensorSequence([*sequence.items[:at], x, *sequence.items[at:]])


@operator("SequenceErase")
def _sequence_erase(sequence: TensorSequence, position: Optional[Tensor] = None) -> TensorSequence:
    items = list(sequence.items)
    del items[integers(position or -1)[0]]
    return TensorSequence(items)


OPERATORS.update({
    "SequenceEmpty": lambda dtype=1: TensorSequence([]),
    "SequenceConstruct": lambda *items: TensorSequence(items),
    "SequenceAt": lambda sequence, position: sequence.items[integers(position)[0]],
    "SequenceLength": lambda sequence: constant(len(sequence.items), "i64"),
    "ConcatFromSequence": lambda sequence, *, axis, new_axis=0: (
        _stacked if new_axis else concat)(sequence.items, axis),
})
