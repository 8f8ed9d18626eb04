"""Builds and runs an exported project with its own Makefile, on the stand-ins of this folder."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from runner.process import Finished, run

HERE = Path(__file__).resolve().parent
# The host's main.cpp is the same in every project, so it is compiled once.
shared = tempfile.TemporaryDirectory(prefix="aiec-test-")
os.environ.update(PYTHON=sys.executable, PYTHONPATH=str(HERE.parents[1]))


def make(project: Path, *words: str) -> Finished:
    kept, built = Path(shared.name) / "host-main.o", project / "build" / "host-main.o"
    built.parent.mkdir(exist_ok=True)
    if kept.exists() and not built.exists():
        shutil.copy(kept, built)
    done = run("make", "-s", "-C", project, f"AIECC={sys.executable} -m export.npu.aiecc",
               f"PEANO_CXX={HERE}/peano", "KERNEL_FLAGS=-O0", "CXX=clang++-19",
               "CXXFLAGS=-Wall -Werror", f"XRT_FLAGS=-I{HERE}", "XRT_LIBS=", *words)
    if built.exists():
        shutil.copy(built, kept)
    return done
