"""What `aiec.live` reads, plays, reloads and refuses, without a browser."""

import os
import signal
import socket
import threading
import time
import unittest
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from commands import CommandTest
from python.binding import scaler, write
from server import COMMAND, Live, numbers

TOTAL = """
kernel k(in x: i32, out y: i32[1], param gain: i32) {
    state total: i32 = 0;
    assert(gain != 13, "unlucky");
    print(total);
    total += gain * x;
    y = total;
}
graph main(in x: i32, out y: i32[1], param gain: i32 = 1) {
    node n = k(gain = gain); connect x -> n.x; connect n.y -> y;
}"""


def echo(parameters, expression, head=""):
    """A graph that shows some numbers, which come from its parameters."""
    return f"""{head}
        kernel k(out y: f64[2], param p: f64[2]) {{ y = p; }}
        graph main(out y: f64[2], {parameters}) {{
            node n = k(p = {expression}); connect n.y -> y;
        }}"""


def replace(path, text):
    write(f"{path}~", text)
    os.replace(f"{path}~", path)


class Server(CommandTest):
    def start(self, source, *arguments, **options):
        write("g.adf", source)
        log = self.enterContext(open("log", "w"))
        return self.enterContext(Live("g.adf", *arguments, stderr=log, **options))

    def await_error(self, live, text):
        return live.until(lambda snapshot: text in snapshot["error"])

    def await_numbers(self, live, *expected):
        return live.until(lambda found: not found["error"] and numbers(found) == [*expected])

    def test_reads_as_an_app_does(self):
        wavfile.write("x.wav", 8000, np.arange(1, 7, dtype=np.int16))
        Path("h.csv").write_bytes(b"\xef\xbb\xbf0,5;1;2;3\r\n")
        np.array([100, 200, 300, 400, 0, 0, 0, 0], np.int32).tofile("raw")
        write("lib/unit.adf", "const ONE = 1;")
        source = """import unit; const N = 1;
            kernel k(in x: f32[N], in w: i32[N], out y: f32[N], param h: f32[N]) {
                y = x * h + f32(w);
            }
            graph other(in x: f32[N], in x_: i32[N], out y: f32[N], param h: f32[N],
                        param more: u8) {
                node n = k(h = h + f32(more * unit.ONE));
                connect x -> n.x; connect x_ -> n.w; connect n.y -> y;
            }"""
        live = self.start(source, "x=x.wav", "-D", "N=4", "x_=-", "-Ilib", "--top", "other",
                          "h=h.csv", "--tail=pad", "more@1=0x10", "--device=npu1",
                          stdin=self.enterContext(open("raw")))
        self.await_numbers(live, 100.5, 202, 306, 412)
        self.assertEqual(self.await_numbers(live, 82.5, 102, 0, 0)["values"], {"more": ["16"]})
        replace("g.adf", source.replace("x * h +", "x * h -"))
        self.await_numbers(live, -99.5, -198, -294, -388)

    def test_options_for_files(self):
        wavfile.write("sound.wav", 8000, np.array([16384, -8192], np.int16))
        os.rename("sound.wav", "sound")
        live = self.start("graph main(in x: f32[2], out y: f32[2]) { connect x -> y; }",
                          "x=sound", "--format", "x=wav", "--full-scale", "x=1", "--no-bits=x")
        self.await_numbers(live, 0.5, -0.25)

    @unittest.skipUnless(os.geteuid() == 0, "needs to act as another user")
    def test_another_user_is_refused(self):
        live = self.start(echo("param a: u8 = 1", "f64(a)"))
        for user, status in ((65534, b"403"), (0, b"200")):
            os.seteuid(user)
            try:
                client = socket.socket()
            finally:
                os.seteuid(0)
            with client:
                client.connect(("127.0.0.1", live.port))
                client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
                self.assertEqual(client.makefile("rb").read().split()[1], status)

    def test_bad_data_shows(self):
        live = self.start(scaler(2), "x=x.npy")
        self.await_error(live, "x.npy")
        with open("x.npy", "wb") as sparse:
            sparse.truncate(3 << 30)
        self.await_error(live, "more than the 2 GiB")
        np.save("x.npy", [1, 2, 3, 4.5])
        self.await_error(live, "4.5")
        np.save("x.npy", [1, 2, 3, 4])
        self.await_numbers(live, 2, 4, 6, 8)

        source = echo("param a: u8 = 1 @range(1, 9), param h: f64[2]", "h")
        for text, *arguments in (("no input or parameter 'b'", "b=1"), ("is an output", "y=y.npy"),
                                 ("takes 1 to 9, not 10", "a=10"), ("twice", "a=1", "a=2"),
                                 ("'h', f64[2], has no default",)):
            with self.start(source, *arguments) as other:
                self.assertIn(text, other.until()["error"])
        self.fails(1, "no file 'none.adf'", *COMMAND, "none.adf")
        self.fails(1, f"cannot serve on port {live.port}", *COMMAND, "g.adf", f"--port={live.port}")
        self.fails(2, "neither NAME=VALUE", *COMMAND, "g.adf", "photo.png")

    def test_a_named_pipe(self):
        os.mkfifo("samples.iq")
        data = np.arange(4, dtype=np.int32).tobytes()
        threading.Thread(target=Path("samples.iq").write_bytes, args=[data], daemon=True).start()
        self.await_numbers(self.start(scaler(2), "x=samples.iq"), 0, 2, 4, 6)

    def test_state_faults_and_idling(self):
        x = np.arange(1, 6)
        np.save("x.npy", x)
        live = self.start(TOTAL, "x=x.npy", "--fps=1000")
        shown = [live.until() for _ in range(12)]
        self.assertEqual([numbers(found)[0] for found in shown], [*np.resize(x.cumsum(), 12)])
        # While it plays, state goes on.
        self.assertEqual(numbers(live.set(gain=100)), [1 + 2 + 300])

        printed = Path("log").read_text()
        self.assertEqual(len(printed.splitlines()), 13)
        time.sleep(0.3)
        self.assertEqual(Path("log").read_text(), printed)

        # While it is paused, the value has held from the start.
        self.assertEqual(numbers(live.change(frame=3, playing=False)), [1000])
        self.assertEqual(numbers(live.set(gain=2)), [20])
        self.assertRegex(live.set(gain=13)["error"], r"g.adf:4:\d+: error: .*unlucky")
        found = live.set(gain=3)
        self.assertEqual((found["error"], numbers(found)), ("", [30]))

    def test_margins_after_a_jump(self):
        np.save("x.npy", 2 ** np.arange(6))
        live = self.start("""
            kernel k(in x: i32[1] @margin(2), out y: i32) { y = sum(x); }
            graph main(in x: i32, out y: i32) { node n = k(); connect x -> n.x; connect n.y -> y; }
            """, "x=x.npy")
        live.until()
        self.assertEqual([numbers(live.change(frame=frame, playing=False))[0]
                          for frame in (5, 1, 3, 0)], [56, 3, 14, 1])

    def test_saving(self):
        def source(parameters, expression="[f64(a) * part.K, f64(b)]"):
            return echo(parameters, expression, 'import "lib/part.adf";')

        live = self.start(source("param a: u8 = 1, param b: u8 = 2"), "b=3")
        self.await_error(live, "cannot find")
        write("lib/part.adf", "const K = 1;")
        self.await_numbers(live, 1, 3)
        live.set(a=50, b=60)
        replace("lib/part.adf", "const K = 2;")
        self.await_numbers(live, 100, 60)
        write("lib/part.adf", "const K = ;")
        self.await_error(live, "part.adf:1:11")
        self.assertEqual(numbers(live.set(a=40)), [80, 60])
        write("lib/part.adf", "const K = 3;")
        self.await_numbers(live, 120, 60)
        replace("g.adf", source("param a: f32 = 1, param b: u8 = 2 @range(0, 9)"))
        self.await_numbers(live, 120, 3)
        replace("g.adf", source("param c: i16 @range(7, 9)", "f64(c)"))
        self.assertIn("no input or parameter 'b'", self.await_numbers(live, 7, 7)["notice"])

    def test_outlives_a_crash_and_an_endless_loop(self):
        write("k.c", """#include <signal.h>
            #include <unistd.h>
            void k(int *y, int how) {
                if (how == 1) raise(SIGKILL);
                if (how == 2) pause();
                *y = how;
            }""")
        live = self.start("""extern kernel k(out y: i32, param how: i32) @source("k.c") @stateless;
            graph main(out y: i32, param how: i32 = 1) { node n = k(how = how); connect n.y -> y; }
            """)
        self.await_error(live, "crashed: Killed")
        self.assertIn("still running", live.set(how=2)["notice"])
        self.assertEqual(numbers(live.set(how=3)), [3])

    def test_refusals(self):
        os.mkdir("tmp")
        live = self.start(echo("param a: u8 = 1", "f64(a)"), env=os.environ | {"TMPDIR": "tmp"})
        live.until()
        own, change = f"localhost:{live.port}", '{"values": {"a": ["9"]}}'
        self.assertEqual(live.request("/", None, {"Host": own, "Origin": f"http://{own}"})[0], 200)
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                     if line.split()[3] == "0A" and line.split()[1].endswith(f":{live.port:04X}")]
        self.assertEqual(listening, [f"0100007F:{live.port:04X}"])

        for headers in ({"Host": "site.invalid"}, {"Host": f"localhost.site.invalid:{live.port}"},
                        {"Host": ""}, {"Origin": "http://site.invalid"}, {"Origin": "null"},
                        {"Origin": "http://127.0.0.1"}, {"Sec-Fetch-Site": "cross-site"},
                        {"Sec-Fetch-Site": "same-site"}):
            for path, body in (("/", None), ("/snapshot?after=0", None), ("/change", change)):
                self.assertEqual(live.request(path, body, headers)[0], 403, (path, headers))
        for path in ("/g.adf", "/../_server.py", "/%2e%2e/_server.py", "/page/", "/snapshot"):
            self.assertEqual(live.request(path)[0], 404, path)
        self.assertEqual(live.request("/change", change, {"Content-Type": "text/plain"})[0], 415)
        self.assertEqual(live.request("/change", "", {"Content-Length": "99999999"})[0], 413)
        for body in ("{", "[]", "[" * 9999, '{"frame": 1}', '{"modes": {"y": []}}', '{"values": 1}',
                     *(f'{{"values": {{"a": {texts}}}}}' for texts in (
                         '["256"]', '["1.5"]', '["x"]', '["nan"]', '["1e999999"]', "[]", "[1]"))):
            self.assertEqual(live.request("/change", body)[0], 400, body)
        self.assertEqual(numbers(live.change()), [1, 1])

        # The kernel prefers the thread that is named, and only the main one runs Python's handlers.
        threads = map(int, os.listdir(f"/proc/{live.process.pid}/task"))  # oldest first
        os.kill(next(thread for thread in threads if thread != live.process.pid), signal.SIGTERM)
        self.assertEqual((live.process.wait(60), os.listdir("tmp"), Path("log").read_text()),
                         (0, [], ""))


unittest.main()
