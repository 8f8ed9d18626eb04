"""Uses an installed aiec and its Python package as a newcomer would, and checks each result.

scripts/check-packages runs this in an empty folder. Its argument is the installed examples.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser

import aiec

EXAMPLES = Path(sys.argv[1])
RANDOM = np.random.default_rng(0)


def run(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def cpp_kernel() -> None:
    below, above = RANDOM.integers(0, 256, (2, 720, 1280, 4), np.uint8)
    graph = aiec.compile(EXAMPLES / "20_cpp_kernel/overlay.adf")
    np.testing.assert_array_equal(graph.run(below=below, above=above, weight=32)["mixed"],
                                  (96 * below.astype(int) + 32 * above.astype(int) + 64) >> 7)


def vitis_project() -> None:
    project = shutil.copytree(EXAMPLES / "21_vitis_project", Path("project"))
    time = np.arange(4096)
    signal = 8000 * np.exp(2j * np.pi * 3 / 16 * time) * (time >= 2560)
    Path("data").mkdir()
    np.savetxt("data/radio.txt", signal.view(float).round().reshape(-1, 4), "%d")
    run("aiec", project / "graph.cpp", "-I", project / "src", "--device", "vc1902", "-o", "sim")
    assert "3 of 8 blocks hold the signal" in run("./sim")


def model() -> None:
    x, w = (RANDOM.standard_normal(shape).astype(np.float32) for shape in [(5, 33), (33, 10)])
    layer = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        layer (float[batch, 33] x) => (float[batch, 10] y) { z = MatMul(x, w) y = Relu(z) }""")
    layer.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    onnx.save(layer, "model.onnx")
    np.save("x.npy", x)
    run(sys.executable, "-m", "aiec.onnx", "model.onnx", "-D", "batch=5", "-o", "model.adf")
    run("aiec", "run", "model.adf", "x=x.npy", "y=y.npy")
    for y in np.load("y.npy"), aiec.compile("model.onnx").run(x=x)["y"]:
        np.testing.assert_allclose(y.reshape(5, 10), np.maximum(x @ w, 0), atol=1e-4)
    run("aiec", "export", "model.adf", "--to", "vitis", "-o", "exported", "x=x.npy")
    run("make", "-C", "exported", "check-aiec")


for use in cpp_kernel, vitis_project, model:
    use()
    print(f"{use.__name__} is right")
