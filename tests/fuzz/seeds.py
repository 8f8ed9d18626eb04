"""Writes a fuzzer's first inputs, and a dictionary of the words that its parser knows.

usage: PYTHONPATH=tests:tests/random seeds.py NAME FOLDER DICTIONARY
"""

import ast
import io
import json
import random
import re
import sys
from pathlib import Path

import numpy as np

from choices import Choices
from test_programs import EVERYTHING, OPTIMISER

ROOT = Path(__file__).absolute().parents[2]
CHOOSE = random.Random(0)


def files(*patterns):
    found = [sorted(ROOT.glob(pattern)) for pattern in patterns]
    assert all(found), patterns
    return sum(found, [])


def strings_in(*patterns):
    """The texts that some Python tests hold."""
    for path in files(*patterns):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)):
                text = node.value
                yield text if isinstance(text, bytes) else text.encode(errors="replace")


def sources():
    for path in files("examples/**/*.adf", "stdlib/*.adf", "tests/**/*.adf"):
        yield re.sub(rb"(?s)/\* (expect|setup).*?\*/|(?<!/)// [^\n]*", b"", path.read_bytes())
    yield from (text for text in strings_in("tests/format/*.py", "tests/lsp/*.py") if b";" in text)
    for mix in EVERYTHING, OPTIMISER:
        yield from (mix.writer(seed)(Choices(seed)).encode() for seed in range(200))


def documents():
    for text in sources():
        cursor = CHOOSE.randrange(len(text) + 1)
        yield text[:cursor] + b"$" + text[cursor:]


def conversations():
    settings = {"includeFolders": ["lib"], "defines": {"N": 4}, "device": "npu1", "top": "main"}
    place = {"line": 1, "character": 2}
    for uri in "untitled:1", "file:///a%20b/c.adf", "file://localhost/d.adf":
        for encoding in "utf-8", "utf-16", "utf-32":
            document = {"uri": uri, "version": 1, "text": "const A = 1;\r\n// é😀\n"}
            about = {"textDocument": {"uri": uri}}
            change = {"range": {"start": place, "end": place}, "text": "x\r"}
            steps = [
                ("initialize", 1, {"rootUri": uri, "initializationOptions": settings,
                                   "capabilities": {"general": {"positionEncodings": [encoding]}}}),
                ("initialized", None, {}),
                ("textDocument/didOpen", None, {"textDocument": document}),
                ("textDocument/didChange", None, {**about, "contentChanges": [change]}),
                ("textDocument/hover", 2, {**about, "position": place}),
                ("$/cancelRequest", None, {"id": 2}),
                ("workspace/didChangeConfiguration", None, {"settings": {"adf": settings}}),
                ("textDocument/didClose", None, about),
                ("shutdown", "last", None),
                ("exit", None, None)]
            yield "".join(
                json.dumps({"method": method, "params": params} | ({"id": key} if key else {}))
                + "\n" for method, key, params in steps).encode()
    yield b"!Content-Length: 2\r\n!\r\n!{}"


def into_ports(contents):
    """See data_file.h."""
    return (CHOOSE.randbytes(2) + content for content in contents for _ in range(4))


def arrays():
    for code in "b1 i1 i2 >i4 i8 u1 u2 u4 u8 f2 >f4 f8 c8 >c16".split():
        for shape in (), (24,), (2, 3), (2, 2, 3, 2):
            for order in "CF":
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, code, order),
                                          (CHOOSE.randint(1, 3), 0))
                yield file.getvalue()


def zipped():
    for save in np.savez, np.savez_compressed:
        for array in arrays():
            file = io.BytesIO()
            save(file, x=np.load(io.BytesIO(array)))
            yield file.getvalue()


def tensors():
    for dtype, size in {"BOOL": 1, "I8": 1, "U16": 2, "BF16": 2, "F32": 4, "C64": 8}.items():
        for shape in [], [24], [2, 3], [2, 2, 3, 2]:
            data = bytes(int(np.prod(shape)) * size)
            header = json.dumps({"x": {"dtype": dtype, "shape": shape,
                                       "data_offsets": [0, len(data)]}, "__metadata__": {}})
            yield len(header).to_bytes(8, "little") + header.encode() + data


def tables():
    return (text for text in strings_in("tests/formats/test_text.py") if b"\n" in text)


# Each fuzzer's seeds, and the files whose short strings are its dictionary.
LANGUAGE = ["grammar/*.[lyc]", "frontend/attribute.c", "frontend/builtin/*.c", "ir/type.c"]
FUZZERS = {
    "source": (sources(), LANGUAGE),
    "lsp_requests": (documents(), LANGUAGE),
    "lsp_messages": (conversations(), ["driver/lsp/*.c", "driver/lsp/methods/method.c"]),
    "npy": (into_ports(arrays()), ["runtime/formats/format_npy.c"]),
    "npz": (into_ports(zipped()), ["runtime/formats/format_npy.c"]),
    "safetensors": (into_ports(tensors()), ["runtime/formats/format_safetensors.c"]),
    "text": (into_ports(tables()), ["runtime/formats/text/*.c", "runtime/formats/numeral.c"]),
}
EDGES = {str(2 ** bits + step) for bits in (7, 8, 16, 31, 32, 63, 64) for step in (-1, 0)}


def main(name, folder, dictionary):
    seeds, parser = FUZZERS[name]
    for index, seed in enumerate(seeds):
        Path(folder, str(index)).write_bytes(seed)
    words = {word for path in files(*parser)
             for word in re.findall(r'"([!#-\[\]-~]{1,40})"', path.read_text())}
    Path(dictionary).write_text("".join(f'"{word}"\n' for word in sorted(words | EDGES)))


if __name__ == "__main__":
    main(*sys.argv[1:])
