"""The importer's steps in order, from a model's file to a graph's files."""

from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Mapping, Optional

import numpy as np

from .._archives import PathLike
from .._errors import CompileError
from ._epilogue import fuse_epilogues
from ._files import check_replaceable, save, weights_path
from ._fusion import fuse_maps
from ._model import Model, axis_name
from ._source import identifier
from ._translate import check_operators, translate
from ._writer import Program, write_program


@contextmanager
def reporting(path: PathLike) -> Iterator[None]:
    """Inside the importer, whatever is wrong with a model is a ValueError."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise CompileError(f"aiec: error: {path}: {error}") from None
    except MemoryError:
        raise CompileError(f"aiec: error: {path}: its constants don't fit in memory") from None


def read_model(path: PathLike) -> Model:
    model = Model(Path(path))
    check_operators(model)
    model.check()
    return model


def given_dimensions(model: Model, defines: Mapping[str, Any]) -> dict[str, int]:
    dimensions, symbols = {}, model.open_dimensions({})
    axes = {axis_name(port.name, axis) for port in model.inputs
            for axis, each in enumerate(port.shape) if isinstance(each, str)}
    for name, value in defines.items():
        if identifier(name) not in axes.union(symbols):
            raise ValueError(f"the model has no symbolic dimension {name!a}; it has "
                             f"{', '.join(symbols) or 'none'}")
        if not (str(value).isascii() and str(value).isdigit()):
            raise ValueError(f"the dimension {name!a} takes a whole number, not {value!a}")
        dimensions[identifier(name)] = int(value)
    return dimensions


def make_program(model: Model, dimensions: Mapping[str, int], weights_file: str) -> Program:
    missing = model.open_dimensions(dimensions)
    if missing:
        raise ValueError("the model's inputs have symbolic dimensions; give each a value, as in "
                         + " ".join(f"-D {name}=1" for name in missing))
    with np.errstate(all="ignore"):  # constants may overflow, as they would at run time
        inputs, outputs = translate(model, dimensions)
        results = [tensor for _, tensor in outputs if tensor.size]
        fuse_epilogues(results)
    fuse_maps(results)
    return write_program(inputs, outputs, weights_file)


def convert(model: PathLike, output: PathLike, defines: Optional[Mapping[str, Any]] = None) -> None:
    """Writes the graph to `output`, and any weights beside it, with the suffix `.safetensors`.

    `defines` gives symbolic dimensions their values. Files that were edited since, or that the
    importer didn't write, are not replaced.
    """
    path = Path(output)
    with reporting(path):
        check_replaceable(path)
    with reporting(model):
        read = read_model(model)
        program = make_program(read, given_dimensions(read, defines or {}), weights_path(path).name)
    with reporting(path):
        save(program, path)
