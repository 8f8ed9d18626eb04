"""ONNX's own cases, from Debian's libonnx-testdata, for every operator that the importer has.

    test_onnx_cases.py              one case in SAMPLE, and at least one for each operator
    test_onnx_cases.py --all        all of them, and their count is held against the manual
    test_onnx_cases.py NAME...      those whose names contain one of these
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from python.binding import aiec
from aiec.onnx._operators import OPERATORS

DATA = Path("/usr/share/libonnx-testdata/data")
MANUAL = Path(__file__).absolute().parents[2] / "docs/writing/onnx.md"
SAMPLE = 12

# These inputs decide a shape. A case gives them as data, so they are made constants of the model.
SHAPING = {
    "Reshape": [1], "Expand": [1], "Tile": [1], "Slice": [1, 2, 3, 4], "Split": [1], "Squeeze": [1],
    "Unsqueeze": [1], "ReduceSum": [1], "Pad": [1], "Resize": [1, 2, 3], "Upsample": [1],
    "ConstantOfShape": [0], "Range": [0, 1, 2], "OneHot": [1], "TopK": [1], "STFT": [1, 3],
    "DFT": [1], "HannWindow": [0], "HammingWindow": [0], "BlackmanWindow": [0],
    "MelWeightMatrix": [0, 1, 2, 3, 4], "Loop": [0, 1], "SequenceAt": [1], "SplitToSequence": [1],
    "SequenceInsert": [2], "SequenceErase": [1],
}

# What the manual says that we refuse, and the words of the error.
REFUSED = {
    r"STRING|test_equal_string": "strings are not supported",
    r"test_(identity_(opt|sequence)|loop13_seq|sequence_(insert|map))": "only tensors",
    r"test_if_seq": "give sequences",
    r"test_training_dropout(_default)?(_mask)?$": "training mode",
}


def tensors(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"),
                   key=lambda path: (len(path.name), path))
    return [onnx.load_tensor(str(path)) for path in paths]


def operators(graph):
    inner = (operators(each.g) for node in graph.node for each in node.attribute)
    return {node.op_type for node in graph.node}.union(*inner)


def run(folder, model, scratch):
    weights = {each.name for each in model.graph.initializer}
    ports = [each for each in model.graph.input if each.name not in weights]
    shaping = {node.input[at] for node in model.graph.node for at in SHAPING.get(node.op_type, ())
               if at < len(node.input)}
    for node in reversed(model.graph.node):
        if shaping.intersection(node.output) and node.op_type not in ("Shape", "Size"):
            shaping.update(node.input)
    inputs, sizes = [], {}
    if all(port.type.HasField("tensor_type") for port in ports):
        for port, tensor in zip(ports, tensors(folder, "input")):
            if port.name in shaping:
                tensor.name = port.name
                model.graph.initializer.append(tensor)
                continue
            sizes.update((f"{port.name}_{axis}", tensor.dims[axis]) for axis, each
                         in enumerate(port.type.tensor_type.shape.dim)
                         if not each.HasField("dim_value"))
            if 0 not in tensor.dims:
                # Four cases of CastLike give one element for an input that they declare as larger.
                inputs.append(np.broadcast_to(numpy_helper.to_array(tensor), [
                    each.dim_value or length for each, length
                    in zip(port.type.tensor_type.shape.dim, [*tensor.dims, 1])]))
    onnx.save(model, str(scratch / "model.onnx"))
    graph = aiec.compile(scratch / "model.onnx", sizes, threads=1)
    return list(graph.run(1, **dict(zip(graph.inputs, inputs))).values())


def check(folder, model, scratch):
    refusal = next((words for names, words in REFUSED.items() if re.search(names, folder.name)),
                   None)
    try:
        outputs = run(folder, model, scratch)
    except aiec.Error as error:
        assert refusal and refusal in str(error), error
        return
    assert not refusal, f"expected an error with '{refusal}'"
    expected = tensors(folder, "output")
    assert len(outputs) == len(expected)
    for got, tensor in zip(outputs, expected):
        wanted = numpy_helper.to_array(tensor)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (got.dtype, got.shape,
                                                                        wanted.shape)
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-7)  # as ONNX's own runner


def main(words):
    cases = {path.parent: onnx.load(str(path)) for path in sorted(DATA.glob("*/*/model.onnx"))}
    cases = {folder: model for folder, model in cases.items()
             if operators(model.graph) <= OPERATORS.keys()}
    refused = sum(any(re.search(names, folder.name) for names in REFUSED) for folder in cases)
    print(f"{len(cases)} cases, of which {refused} are refused")
    seen, failures = set(), 0
    with tempfile.TemporaryDirectory() as scratch:
        for index, (folder, model) in enumerate(cases.items()):
            is_new = not operators(model.graph) <= seen
            seen |= operators(model.graph)
            if ("--all" in words or any(word in folder.name for word in words)
                    or (not words and (is_new or index % SAMPLE == 0))):
                try:
                    check(folder, model, Path(scratch))
                except AssertionError as error:
                    failures += 1
                    print(f"FAILED {folder.parent.name}/{folder.name}: {str(error)[:600]}",
                          flush=True)
    table = MANUAL.read_text().partition("| Kind | Operators |")[2].partition("\n\n")[0]
    listed = {f"com.microsoft.{name}" if "com.microsoft" in row else name
              for row in table.splitlines() for name in re.findall(r"`(\w+)`", row)}
    assert listed == OPERATORS.keys(), listed ^ OPERATORS.keys()
    assert f"{len(cases) - refused} of the {len(cases)}" in " ".join(MANUAL.read_text().split())
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(sys.argv[1:])))
