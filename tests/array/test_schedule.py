"""Reads --emit=schedule, to see that the mapper makes the move that each program here calls for.

That the programs give the right bits is tested by running them.
"""

import json
import unittest
from collections import Counter
from pathlib import Path

from commands import sample
from runner.process import AIEC, run, run_well

HERE = Path(__file__).parent


class Schedule:
    def __init__(self, path, *flags):
        self.json = json.loads(run_well(AIEC, HERE / path, "--emit=schedule", *flags).stdout)
        self.buffers = {buffer["name"]: buffer for buffer in self.json["buffers"]}
        self.cores = {node["name"]: node["tile"] for node in self.json["nodes"]}

    def channels(self, name, direction):
        return [channel for channel in self.json["channels"]
                if (channel["name"], channel["direction"]) == (name, direction)]

    def slots(self, name):
        return len(self.buffers[name]["addresses"])


def repeats(tasks):
    return max(repeats(task["tasks"]) if "loop" in task else task.get("repeats", 0)
               for task in tasks)


def firings(order):
    for turn in order:
        yield from ([turn["node"]] * turn["firings"] if "node" in turn
                    else list(firings(turn["order"])) * turn["loop"])


class ScheduleTest(unittest.TestCase):
    def test_threshold_is_double_buffered_in_separate_banks(self):
        schedule = Schedule(sample("threshold"), "--device", "npu1")
        self.assertEqual((schedule.json["version"], schedule.json["device"]), (1, "npu1"))
        self.assertEqual(schedule.json["nodes"][0]["firings"], 720)
        self.assertIsNone(schedule.buffers["image"]["tile"])
        banks = [address // 16384 for name in ("t.src", "t.dst")
                 for address in schedule.buffers[name]["addresses"]]
        self.assertEqual(sorted(banks), [0, 1, 2, 3])
        first, second = schedule.channels("t.src", "s2mm")[0]["descriptors"]
        self.assertEqual((first["dims"], first["next"], second["next"], second["slot"]),
                         ([[1280, 1]], second["id"], first["id"], 1))

    def test_generic_counts_bytes_and_pads_in_one_descriptor(self):
        read, = Schedule(sample("edges")).channels("luma", "mm2s")[0]["descriptors"]
        self.assertEqual(read["dims"], [[1282, 1], [3, 1280], [720, 1280]])

    def test_examples_fit_their_parts(self):
        for name, device in [("columns", "npu1"), ("matmul_leaky", "npu1"), ("echo", "npu1"),
                             ("multilevel", "ve2802"), ("bilinear", "vc1902")]:
            with self.subTest(name):
                run_well(AIEC, "check", sample(name), "--device", device)

    def test_whole_array_broadcasts(self):
        schedule = Schedule("whole_array.adf")
        self.assertEqual(len(set(map(tuple, schedule.cores.values()))), 32)
        fans = Counter(len(flow["to"]) for flow in schedule.json["flows"])
        self.assertEqual((fans[8], fans[4]), (4, 8))

    def test_buffers_spread_out_when_links_run_short(self):
        buffers = Schedule("whole_array.adf").buffers
        self.assertEqual(len({tuple(buffers[f"blocks[{x}]"]["tile"]) for x in range(8)}), 8)

    def test_a_long_chain_mostly_needs_no_streams(self):
        self.assertLess(len(Schedule("four_hundred.adf").json["flows"]), 10)

    def test_pins_depths_and_shared_slots(self):
        schedule = Schedule("neighbours.adf")
        self.assertEqual(schedule.cores, {"a": [0, 2], "b": [0, 3], "c": [3, 5], "d": [3, 5]})
        self.assertEqual(schedule.buffers["held"]["tile"], [2, 1])
        self.assertEqual((schedule.slots("held"), schedule.slots("a.x")), (3, 4))
        self.assertEqual({flow["name"] for flow in schedule.json["flows"]},
                         {"x -> a.x", "b.y -> c.x", "d.y -> held", "held -> y"})

    def test_shared_slots_are_proved_again(self):
        schedule = Schedule("shared_slots_in_fork.adf")
        self.assertNotIn("total.a", schedule.buffers)
        self.assertEqual(schedule.slots("source.y"), 4)

    def test_ratios_pair_up(self):
        cores = Schedule("shared_cores.adf").cores
        self.assertEqual(*(sorted(cores[f"{size}[{i}]"] for i in range(16))
                           for size in ("small", "large")))

    def test_long_counts_are_split(self):
        for height, width in (70, 1200), (67, 1031), (1031, 6):
            sizes = f"-DH={height}", f"-DW={width}"
            for channel in Schedule("long_counts.adf", *sizes).json["channels"]:
                in_tile = channel["tile"][1] > 0
                self.assertLessEqual(len(channel["descriptors"]), 24 if in_tile else 2)
                for dims in (descriptor["dims"] for descriptor in channel["descriptors"]):
                    self.assertTrue(all(count <= 1023 for count, _ in dims[:-1]))
                    if in_tile and len(dims) > 1:
                        self.assertTrue(all(count <= 512 for count, _ in dims))

    def test_repeats_take_no_descriptors(self):
        schedule = Schedule("repeats.adf", "-DR=40", "--device", "ve2802")
        for name in "x", "held":
            repeating = [channel for channel in schedule.channels(name, "mm2s")
                         if repeats(channel["tasks"]) == 40]
            self.assertEqual([len(channel["descriptors"]) for channel in repeating], [1, 1])

    def test_border_rows_are_read_again(self):
        schedule = Schedule("edge_rows.adf", "-DH=720", "-DW=1280")
        top = schedule.channels("image", "mm2s")[0]["descriptors"]
        self.assertEqual([(each["offset"], each["dims"]) for each in top],
                         [(0, [[320, 1]]), (0, [[640, 1]]), (0, [[960, 1], [179, 320]])])

    def test_the_host_rewrites_a_shims_descriptors_only_when_they_run_out(self):
        narrow = Schedule("edge_rows.adf", "-DH=64", "-DSIZE=7")
        self.assertNotIn('"write"', json.dumps(narrow.json))
        rows = Schedule("wide_borders.adf", "--device", "npu1").channels("x", "mm2s")[0]
        self.assertEqual(len(rows["descriptors"]), 4)
        self.assertEqual({task["write"]["id"] for task in rows["tasks"]},
                         {each["id"] for each in rows["descriptors"]})

    def test_a_memory_tile_pads_and_crops(self):
        schedule = Schedule("borders.adf")
        padded = schedule.channels("held", "mm2s")[0]["descriptors"][0]
        self.assertEqual((padded["dims"], padded["zeros"]), ([[12, 1], [8, 12]], [[3, 3], [2, 2]]))
        self.assertEqual(schedule.buffers["inside.dropped"]["tile"][1], 1)

    def test_inputs_borrow_channels(self):
        schedule = Schedule("many_inputs.adf", "--device", "npu1")
        self.assertEqual(len({tuple(schedule.buffers[f"k.{port}"]["tile"])
                              for port in "abcdefg"}), 4)

    def test_buffers_borrow_channels(self):
        schedule = Schedule("many_lanes.adf", "-DLANES=14")
        home = schedule.buffers["split"]["tile"][0]
        self.assertEqual(Counter(channel["tile"][0] - home
                                 for channel in schedule.channels("split", "mm2s")),
                         {-1: 4, 0: 6, 1: 4})

    def test_large_slots(self):
        schedule = Schedule("large_slots.adf")
        self.assertEqual([schedule.slots(name) for name in ("k.x", "k.y", "before", "after")],
                         [1, 1, 1, 1])
        self.assertNotEqual(schedule.buffers["before"]["tile"], schedule.buffers["after"]["tile"])
        self.assertIsNone(schedule.buffers["swap.x"]["tile"])
        self.assertEqual(schedule.slots("swap.x"), 2)

    def test_a_long_wait_moves_to_a_memory_tile(self):
        schedule = Schedule("long_wait.adf", "--device", "npu1")
        self.assertEqual(schedule.slots("total.a"), 2)
        self.assertEqual(schedule.buffers["total.a.(queue)"]["tile"][1], 1)

    def test_a_long_delay_needs_nothing_of_the_host(self):
        for device, window, lag in ("npu1", 64, 4800), ("npu2", 64, 4801), ("ve2802", 4, 48001):
            schedule = Schedule("long_delays.adf", "--device", device, f"-DB={window}",
                                f"-DLAG={lag}")
            self.assertIsNotNone(schedule.buffers["m.wet.(delay)"]["tile"])
            self.assertEqual(schedule.json["host"]["locks"], [])

    def test_short_runs_of_a_parameter_are_copied_when_it_is_set(self):
        for device in "npu1", "vc1902":
            schedule = Schedule("short_runs.adf", "--device", device)
            self.assertEqual([flow["prepared"] for flow in schedule.json["host"]["flows"]], [True])
            self.assertEqual(schedule.json["estimate"]["copy_ns"], 0)

    def test_short_runs_of_a_frame_go_through_logic_on_a_versal(self):
        schedule = Schedule("short_runs.adf", "--device", "vc1902")
        self.assertEqual([port["name"] for port in schedule.json["ports"]], ["y"])

    def test_a_shared_core_has_one_short_order(self):
        core, _ = Schedule("core_orders.adf").json["cores"]
        order = list(firings(core["order"]))
        self.assertEqual(Counter(order), {"a": 96, "b": 192, "d": 96, "e": 64})
        self.assertEqual(order[-64:], ["e"] * 64)
        self.assertLess(json.dumps(core["order"]).count("node"), 40)

    def test_ratios_follow_the_estimate(self):
        schedule = Schedule("chosen_ratios.adf")
        self.assertEqual(list(schedule.cores.values()).count(schedule.cores["slow"]), 1)

    def test_the_host_copies_between_dispatches_and_waits_only_for_a_core_that_may_lag(self):
        steps = Schedule("host_list.adf").json["host"]["list"]
        self.assertEqual([(step["copy"], step["bytes"]) for step in (steps[0], steps[-1])],
                         [("the copy of x", 4000), ("the margin of x", 60)])
        self.assertEqual({step["parameters"]: "acquire" in step
                          for step in steps if "parameters" in step}, {"fir": False, "late": True})

    def test_odd_frames_are_copied_to_whole_words(self):
        schedule = Schedule("odd_frames.adf")
        self.assertEqual([schedule.buffers[name]["bytes"] for name in ("x", "x.(staged)")],
                         [221, 224])
        self.assertEqual(schedule.buffers["rows.(staged)"]["bytes"], 5 * 24)

    def test_inputs_beyond_the_shims_channels(self):
        ports = Schedule("many_ports.adf", "--device", "vc1902").json["ports"]
        self.assertEqual(Counter((port["kind"], port["direction"]) for port in ports),
                         {("plio", "mm2s"): 33, ("plio", "s2mm"): 11})
        flows = Schedule("many_ports.adf", "--device", "npu2").json["flows"]
        self.assertEqual(len({(*flow["from"], flow["packet_id"]) for flow in flows
                              if "net" in flow}), 33)

    def test_locks_count_the_trips_of_a_pattern(self):
        schedule = Schedule("counted_rounds.adf")
        for name, descriptors in ("row", 2), ("block", 1):
            self.assertEqual(schedule.buffers[name]["tile"][1], 1)
            self.assertEqual(len(schedule.channels(name, "mm2s")[0]["descriptors"]), descriptors)

    def test_cascades_fill_a_whole_part(self):
        cores = Schedule("cascade_rows.adf", "-DCHAINS=50").cores
        for i in range(50):
            chain = [f"first[{i}]", *(f"middle[{i}, {k}]" for k in range(6)), f"end[{i}]"]
            places = [50 * row + (column if row % 2 else 49 - column)
                      for column, row in map(cores.get, chain)]
            self.assertEqual(places, list(range(places[0], places[0] + 8)))

    def test_devices(self):
        lines = run_well(AIEC, "devices").stdout.splitlines()[1:]
        self.assertEqual([line.split()[0] for line in lines],
                         ["generic", "npu1", "npu2", "ve2302", "ve2802", "vc1902"])
        self.assertIn("400 (50 x 8) of 32 KiB", lines[-1])
        self.assertEqual(run(AIEC, "devices", "npu1").status, 2)


if __name__ == "__main__":
    unittest.main()
