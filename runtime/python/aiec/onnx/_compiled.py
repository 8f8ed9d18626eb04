"""`aiec.compile` of a model: it is converted into the cache, and compiled from there."""

import os
from typing import Any, Mapping, NamedTuple, Optional

import numpy as np

from .._archives import PathLike
from .._cache import cache_folder, make_entry
from .._compile import compile
from .._elements import Array
from .._errors import ArgumentError
from .._generic import SizedByData
from .._graph import Graph, probe_flags
from .._ports import count_frames
from ._convert import given_dimensions, make_program, read_model, reporting
from ._files import save, signature_of
from ._model import Model, axis_name
from ._writer import port_names

Options = Mapping[str, Any]  # of `compile`
_KEPT_SIZES = 8


class _Built(NamedTuple):
    graph: Graph
    empty: Mapping[str, Array]  # the model's inputs and outputs that have no elements, nor ports


def _build(path: PathLike, model: Model, dimensions: Mapping[str, int], options: Options) -> _Built:
    with reporting(path):
        program = make_program(model, dimensions, "model.safetensors")
        folder = cache_folder() / f"model-{signature_of(program)}"
        make_entry(folder)
        os.utime(folder)
        if not (folder / "model.adf").exists():
            save(program, folder / "model.adf")
    return _Built(compile(folder / "model.adf", **options), program.empty)


class _ModelGraph(SizedByData):
    """Is converted for the shapes of each run's inputs, and stands in for empty ports."""

    def __init__(self, path: PathLike, model: Model, given: Mapping[str, int],
                 options: Options) -> None:
        super().__init__([])
        self._path, self._model, self._given, self._options = path, model, given, options
        names = port_names([*(port.name for port in model.inputs), *model.outputs])
        self._inputs = dict(zip(names, model.inputs))
        self._outputs = names[len(model.inputs):]
        self._recent: dict[tuple[int, ...], _Built] = {}  # the latest last
        self._fixed = None if model.open_dimensions(given) else self._built_for(given)

    def _dimensions_of(self, arrays: Mapping[str, Any]) -> dict[str, int]:
        """An array may have one more axis in front, of frames.

        Axes with one symbol may differ, as they may in ONNX Runtime: models often reuse a name.
        """
        found = dict(self._given)
        for name, port in self._inputs.items():
            sizes = port.sizes(self._given)
            if name not in arrays:
                if 0 in sizes and not any(isinstance(size, str) for size in sizes):
                    continue
                raise ArgumentError(f"no array was given for the input '{name}'; the model takes "
                                    f"{', '.join(self._inputs)}")
            given = np.shape(arrays[name])
            if len(given) - len(sizes) not in (0, 1):
                raise ArgumentError(f"'{name}' has the shape {sizes}, but got {list(given)}")
            for axis, (size, length) in enumerate(zip(sizes, given[len(given) - len(sizes):])):
                if isinstance(size, str):
                    found[axis_name(port.name, axis)] = length
                elif isinstance(port.shape[axis], str) and size != length:
                    raise ArgumentError(
                        f"'{name}' gives the dimension '{port.shape[axis]}' the size {length}, "
                        f"but it is {size} already")
        return found

    def _built_for(self, dimensions: Mapping[str, int]) -> _Built:
        key = tuple(dimensions.values())
        with self._turn:
            built = self._recent[key] = (
                self._recent.pop(key) if key in self._recent
                else _build(self._path, self._model, dimensions, self._options))
            if len(self._recent) > _KEPT_SIZES:
                del self._recent[next(iter(self._recent))]
            self._current = built.graph
            return built

    def sized(self, /, **arrays: Any) -> Graph:
        return self._built_for(self._dimensions_of(arrays)).graph

    def run(self, iterations: Optional[int] = None, /, **arrays: Any) -> dict[str, Array]:
        graph, empty = self._built_for(self._dimensions_of(arrays))
        for name in empty.keys() & arrays.keys():
            if np.size(arrays.pop(name)):
                raise ArgumentError(f"'{name}' has the shape {list(empty[name].shape)}, with no "
                                    "elements, but its array has some")
        iterations = graph._take_count("iterations", iterations, arrays, 0)
        outputs = graph.run(iterations, **arrays)
        if empty.keys().isdisjoint(self._outputs):
            return outputs
        iterations, frame_axis = count_frames(
            [(port, np.shape(arrays[name])) for name, port in graph.inputs.items()], iterations)
        return {name: np.empty((iterations,) * frame_axis + empty[name].shape, empty[name].dtype)
                if name in empty else outputs[name] for name in self._outputs} | outputs

    def simplest(self) -> Graph:
        """An ordinary graph, if one can stand for the model in every run."""
        return self._fixed.graph if self._fixed and not self._fixed.empty else self

    def probe(self, *names: str) -> Graph:
        flags = (*self._options["flags"], *probe_flags(names))
        return _ModelGraph(self._path, self._model, self._given, {**self._options, "flags": flags})

    def __copy__(self) -> Graph:
        return self.probe()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_model, ({"path": os.fspath(self._path), "model": self._model.state(),
                                 "given": dict(self._given), "options": dict(self._options)},)


def _restore_model(state: dict[str, Any]) -> Graph:
    """Pickles name this function."""
    return _ModelGraph(state["path"], Model.from_state(state["model"]), state["given"],
                       state["options"])


def compile_model(path: PathLike, defines: Mapping[str, Any], options: Options) -> Graph:
    with reporting(path):
        model = read_model(path)
        given = given_dimensions(model, defines)
    return _ModelGraph(path, model, given, options).simplest()
