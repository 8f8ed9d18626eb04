"""The language server outlives half-typed text, long sessions, and checks that hang or crash."""

import json
import os
import re
import signal
import unittest
from pathlib import Path
from unittest import mock

from commands import EXAMPLES, sample
from lsp.client import Refused, ServerTest, position, uri_of

AT_THE_CURSOR = {
    "hover": {}, "definition": {}, "references": {"context": {"includeDeclaration": True}},
    "prepareRename": {}, "rename": {"newName": "renamed"},
    "completion": {}, "signatureHelp": {}, "documentSymbol": {}, "formatting": {}}
# malloc holds on to freed blocks, which looks like growth until its caches are full.
NO_CACHES = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}
CANCELLED, CONTENT_MODIFIED, REQUEST_FAILED = -32800, -32801, -32803


class Typing(ServerTest):
    def ask_everything(self, client, path, cursor):
        asked = [client.ask(f"textDocument/{method}", textDocument={"uri": uri_of(path)},
                            position=cursor, **params) for method, params in AT_THE_CURSOR.items()]
        for request in asked:
            try:
                client.answer(request)
            except Refused as refusal:
                self.assertEqual(refusal.code, REQUEST_FAILED, refusal)

    def test_every_prefix(self):
        client = self.start()
        for name in "17_echo/echo.adf", "03_abs_f16/abs.adf", "09_denoise/denoise.adf":
            path = EXAMPLES / name
            text = path.read_text()
            client.open(path, "")
            for at, key in enumerate(text):
                with self.subTest(name=name, typed=at + 1):
                    client.change(path, key, position(text, at))
                    found = client.diagnostics(path)
                    self.assertNotIn("crashed", json.dumps(found))
                    self.ask_everything(client, path, position(text, at + 1))
            self.assertEqual(found, [])
            client.close(path)

    def test_memory_does_not_grow(self):
        with mock.patch.dict(os.environ, NO_CACHES):
            client = self.start()
        text = (sample("echo")).read_text()
        client.open("a.adf", text)

        def kilobytes_after(edits):
            for edit in range(edits):
                client.change("a.adf", text + f"const a = wrong{edit};" * (edit % 2))
                self.assertEqual(len(client.diagnostics("a.adf")), edit % 2)
                client.about("a.adf", "documentSymbol")
            status = Path(f"/proc/{client.process.pid}/status").read_text()
            return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

        before, after = kilobytes_after(100), kilobytes_after(1000)
        # AddressSanitizer keeps freed memory. It fails the server's exit if any was not freed.
        if not os.environ.get("AIEC_SANITIZE"):
            self.assertLessEqual(after, before + 16)
        self.assertLessEqual(len(client.workers()), 2)


class Trouble(ServerTest):
    def start_stuck(self):
        """The check of a.adf has begun, and reads a pipe that stays empty."""
        os.mkfifo("pipe.adf")
        client = self.start()
        client.open("a.adf", "import pipe; const a = 1;")
        self.addCleanup(open("pipe.adf", "w").close)
        return client

    def hover(self, client):
        return client.ask("textDocument/hover", textDocument={"uri": uri_of("a.adf")},
                          position={"line": 0, "character": 19})

    def refusal(self, client, asked):
        with self.assertRaises(Refused) as caught:
            client.answer(asked)
        return caught.exception.code

    def test_an_endless_check_holds_nothing_up(self):
        client = self.start_stuck()
        [stuck] = client.workers()
        self.assertEqual(client.about("a.adf", "documentSymbol")[0]["name"], "a")
        client.open("b.adf", "const b = wrong;")
        self.assertEqual(len(client.diagnostics("b.adf")), 1)
        client.change("a.adf", "const a = 1;")
        self.assertEqual(client.diagnostics("a.adf"), [])
        self.assertNotIn(stuck, client.workers())

    def test_a_request_that_waits_can_be_cancelled_or_overtaken(self):
        client = self.start_stuck()
        first, second = self.hover(client), self.hover(client)
        client.notify("$/cancelRequest", id=first)
        self.assertEqual(self.refusal(client, first), CANCELLED)
        client.change("a.adf", "const a = 1;")
        self.assertEqual(client.diagnostics("a.adf"), [])
        self.assertEqual(self.refusal(client, second), CONTENT_MODIFIED)

    def test_a_crash_is_reported_and_outlived(self):
        client = self.start_stuck()
        os.kill(*client.workers(), signal.SIGKILL)
        self.assertIn("the compiler crashed", client.diagnostics("a.adf")[0]["message"])
        client.change("a.adf", "const a = 1;")
        self.assertEqual(client.diagnostics("a.adf"), [])

    def test_a_burst_is_checked_once(self):
        client = self.start()
        client.open("a.adf", "")
        client.diagnostics("a.adf")
        # Under 4 KiB, a write to a pipe arrives whole.
        client.write(b"".join(client.change_message("a.adf", f"const a = {i};") for i in range(12)))
        self.assertEqual(client.wait_for(bool)["params"]["version"], 13)


if __name__ == "__main__":
    unittest.main()
