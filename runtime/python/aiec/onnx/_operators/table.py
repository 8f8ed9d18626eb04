"""The table of operators.

An operator's function takes the node's inputs by position, with None for one that is left out, and
its attributes by name. So an attribute that a later opset made an input is one argument, and one
that we don't know is an error. A function may also ask for the `opset`, the number of
`outputs` and the model's `producer`.
"""

from typing import Any, Callable, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# By name; one of another domain than ONNX's own is "DOMAIN.NAME".
OPERATORS: dict[str, Callable[..., Any]] = {}


def operator(*names: str) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        OPERATORS.update(dict.fromkeys(names, function))
        return function
    return enter
