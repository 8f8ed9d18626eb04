"""From a source and options to a graph."""

import math
import os
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence, Union

import numpy as np

from ._archives import PathLike
from ._bundle import Bundle
from ._cache import make_build, users_sources
from ._compiler import Request, ask_generics
from ._errors import ArgumentError, CompileError, read_diagnostics
from ._generic import GenericGraph
from ._graph import Graph, probe_flags, warn_of, whole

_MAX_THREADS = 1024
_LACKS_SIZES = "can take it from the data"


def _expression(value: object) -> str:
    """A string is an expression already."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_expression, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, complex):
        return f"complex({_expression(value.real)}, {_expression(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        return "INF - INF" if math.isnan(value) else "INF" if value > 0 else "-INF"
    if isinstance(value, (str, int, float)):
        return str(value)
    raise ArgumentError(f"a define is a number, an array or a string of ADF, not {value!r}")


def _locate(source: PathLike) -> tuple[Optional[str], bytes, str]:
    if isinstance(source, str) and ("{" in source or "\n" in source) and not os.path.isfile(source):
        return None, source.encode(errors="replace"), os.getcwd()
    path = str(Path(source).absolute())
    return path, b"", os.path.dirname(path)


def _without_sizes(request: Request, threads: Optional[int], error: CompileError) -> Graph:
    """A graph that can't be built until it has data; or else the error."""
    if not any(_LACKS_SIZES in found.text for found in read_diagnostics(str(error))):
        raise error
    found = ask_generics(request)
    return GenericGraph(Bundle(request, users_sources(found.sources)), threads, found.parameters)


def _compile_model(path: PathLike, defines: Mapping[str, Any], **options: Any) -> Graph:
    """The onnx package is optional, and slow to import."""
    try:
        from .onnx._compiled import compile_model
    except ModuleNotFoundError as error:
        raise CompileError(f"aiec: error: {error}") from None
    return compile_model(path, defines, options)


def compile(source: PathLike, defines: Optional[Mapping[str, Any]] = None,
            top: Optional[str] = None, device: Optional[str] = None, threads: Optional[int] = None,
            *, include: Union[PathLike, Sequence[PathLike]] = (),
            flags: Sequence[str] = (), probes: Union[str, Sequence[str]] = (),
            overflow: str = "wrap") -> Graph:
    """Compiles a file, source text or an ONNX model, unless the cache has the result.

    `defines`, `top`, `device` and `include` are the compiler's -D, --top, --device and -I, and
    `flags` is any of its other options. Without `threads`, the graph has one for each core.
    `probes` names ports inside the graph, which become outputs too: see `Graph.probe`.
    With `overflow="trap"`, a run stops at the first integer that wraps, and `clamps` counts.
    """
    if threads is not None:
        threads = whole("threads", threads, 0, _MAX_THREADS)
    if isinstance(flags, str) or any(flag.startswith(("-I", "-M")) for flag in flags):
        raise ArgumentError("flags takes a list of options, other than -M ones; -I is `include`")
    if os.fspath(source).lower().endswith(".onnx"):
        return _compile_model(source, defines or {}, top=top, device=device, threads=threads,
                              flags=(*flags, *probe_flags(probes)), overflow=overflow)
    words = [f"-D{name}={_expression(value)}" for name, value in sorted((defines or {}).items())]
    words += [f"--top={top}"] * (top is not None) + [f"--device={device}"] * (device is not None)
    if overflow not in ("wrap", "trap"):
        raise ArgumentError(f'overflow takes "wrap" or "trap", not {overflow!r}')
    words += ["--overflow=trap"] * (overflow == "trap")
    folders = [include] if isinstance(include, (str, os.PathLike)) else include
    request = Request(*_locate(source), tuple(os.path.realpath(folder) for folder in folders),
                      (*words, *flags, *probe_flags(probes)))
    try:
        build = make_build(request)
    except CompileError as error:
        return _without_sizes(request, threads, error)
    warn_of(build, stacklevel=3)
    bundle = Bundle(request, build.sources)
    graph = Graph(build, bundle, threads)
    if build.interface.get("generic"):
        return GenericGraph(bundle, threads, list(graph.parameters), graph)
    return graph
