"""Exports a program, runs that project, and compares it with the program. One for Vitis runs
through aiec, and one for mlir-aie on the stand-ins in npu/."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from export.npu.project import make
from runner.process import AIEC, Failure, run, run_well
from stdlib.sizes.table import random_array

# What an export may say in place of a project. Anything else is a failure.
REFUSALS = r"adf\.h|Vitis graph|a PLIO|AMD's|an export|an exported kernel|main\(\) would"
NPU_REFUSALS = r"mlir-aie|an NPU runs|can't be saved|an instruction list|the export makes"


class Trip(NamedTuple):
    outcome: str  # "same bits", "close floats", or why there was nothing to compare
    warnings: str = ""


def random_inputs(source: Path, flags: list[str], folder: Path, seed: int,
                  frames: int = 2) -> list[str]:
    """Arguments for each input, and for each parameter that has no default."""
    run_well(AIEC, source, *flags, "--emit=ir", "-o", folder / "ir", "--interface",
             folder / "ports.json")
    rng, words = np.random.default_rng(seed), []
    for port in json.loads((folder / "ports.json").read_text())["ports"]:
        if port["role"] == "out" or "default" in port:
            continue
        path = folder / f"{port['name']}.bin"
        shape = [frames] * (port["role"] == "in") + port["shape"]
        array = random_array(port["element"], shape, rng)
        path.write_bytes(bytes.fromhex(port["low"]) * array.size if "low" in port
                         else array.tobytes())
        words.append(f"{port['name']}={path}")
    return words or ["--iterations", str(frames)]


def check_plios(source: Path, options: list[str], project: Path) -> None:
    """Each port has a PLIO that is named after it, but for those that the manual excepts."""
    ports = project.with_name("ports.json")
    run_well(AIEC, source, *options, "--emit=ir", "-o", project.with_name("ir"), "--interface",
             ports)
    graph, program = (project / "graph.cpp").read_text(), source.read_text()
    for port in json.loads(ports.read_text())["ports"]:
        name, folder = port["name"], "data/" * (port["role"] == "in")
        is_excepted = (port["role"] == "param" or port["element"].endswith("f64")
                       or re.search(rf"\b{name}: \w+(\[[^]]*])? @gmio", program)
                       or (folder and len(re.findall(rf"\b{name}\b", program)) == 1))
        plio = rf'{port["role"]}put_plio::create\("{name}", [\w:]+, "{folder}{name}.txt"'
        if not is_excepted and not re.search(plio, graph):
            raise Failure(f"'{name}' has no PLIO")


def round_trip(source: Path, device: str, words: list[str], folder: Path,
               exactly: bool = False) -> Trip:
    """`words` are the compiler's options and the inputs."""
    project = folder / "project"
    is_npu = device.startswith("npu")
    done = run(AIEC, "export", source, "--to", "mlir-aie" if is_npu else "vitis", "--device",
               device, "-o", project, *words)
    if done.status == 1 and "golden data failed" in done.stderr:
        return Trip("the program faults", done.stderr.partition("golden data failed")[2])
    if done.status == 1 and re.search(f"error: .*({NPU_REFUSALS if is_npu else REFUSALS})",
                                      done.stderr):
        return Trip("refused", done.stderr)
    options = [word for word in words if word.startswith("-D")]
    if done.status == 1 and run(AIEC, "check", source, "--device", device, *options).status == 1:
        return Trip("does not fit", done.stderr)
    if done.status:
        raise done.failure("the export failed")
    if not is_npu:
        check_plios(source, options, project)
    limit = ["TOLERANCE=0", "INTEGER_TOLERANCE=0"] if exactly else []
    checked = (make(project, "check", *limit) if is_npu
               else run("make", "-s", "-C", project, "check-aiec", f"AIEC={AIEC}", *limit))
    if checked.status:
        raise Failure(f"{checked.stdout[-2000:]}{checked.stderr[-4000:]}")
    is_same = "to within" not in checked.stdout if is_npu else not run(
        "env", "-C", project, "python3", "check.py", "x86simulator_output", "0", "0").status
    return Trip("same bits" if is_same else "close floats", done.stderr)


def fit_of_project(device: str, folder: Path) -> str:
    """Why our own mapper has no room for the project of the last trip; or nothing."""
    iterations = re.findall(r"ITERATIONS \?= (\d+)", (folder / "project/Makefile").read_text())[0]
    done = run("env", "-C", folder / "project", AIEC, "check", "graph.cpp", "--device", device,
               f"-DITERATIONS={iterations}")
    return "".join(re.findall("error: .*|note: .* phases", done.stderr)[:1])
