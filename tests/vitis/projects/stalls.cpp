// Each argument is a way for main() to wait for ever.
#include "kernels.h"

using namespace adf;

struct ring : graph {
    kernel a = kernel::create(echo), b = kernel::create(echo);
    input_plio in = input_plio::create("in", plio_32_bits, "x.txt");

    ring() {
        source(a) = source(b) = "kernels.cpp";
        connect(in.out[0], a.in[0]);
        connect(in.out[0], b.in[0]);
        connect(a.out[0], b.in[1]);
        connect(b.out[0], a.in[1]);
    }
};

struct straight : graph {
    kernel adder = kernel::create(add_gain);
    input_plio in = input_plio::create("samples", plio_32_bits, "x.txt");
    output_plio out = output_plio::create("copy", plio_32_bits, "y.txt");
    output_gmio host = output_gmio::create("host", 64, 1000);
    input_port gain;
    inout_port sum;

    straight() {
        source(adder) = "kernels.cpp";
        connect<window<16>>(in.out[0], adder.in[0]);
        connect<window<16>>(adder.out[0], out.in[0]);
        connect(adder.out[0], host.in[0]);
        connect<parameter>(gain, async(adder.in[1]));
        connect<parameter>(adder.inout[0], sum);
    }
} line_graph;

struct flood : graph {
    output_plio out = output_plio::create("flood", plio_32_bits, "flood.bin", 0, true);
    kernel counter = kernel::create(count_for_ever);

    flood() {
        source(counter) = "kernels.cpp";
        connect(counter.out[0], out.in[0]);
    }
} flood_graph;

struct seeded_flood : graph {
    input_plio in = input_plio::create("seed", plio_32_bits, "x.txt");
    output_plio out = output_plio::create("copies", plio_32_bits, "copies.bin", 0, true);
    kernel repeater = kernel::create(repeat_for_ever);

    seeded_flood() {
        source(repeater) = "kernels.cpp";
        connect(in.out[0], repeater.in[0]);
        connect(repeater.out[0], out.in[0]);
    }
} seeded_graph;

// Its parameter has a value from the start, which an update just after run() replaces.
struct preset : graph {
    kernel adder = kernel::create(add_gain);
    input_plio in = input_plio::create("plain", plio_32_bits, "x.txt");
    output_plio out = output_plio::create("raised", plio_32_bits, "raised.txt");
    input_port gain;
    inout_port sum;

    preset() {
        source(adder) = "kernels.cpp";
        connect<window<16>>(in.out[0], adder.in[0]);
        connect<window<16>>(adder.out[0], out.in[0]);
        connect<parameter>(gain, async(adder.in[1]));
        connect<parameter>(adder.inout[0], sum);
        initial_value(adder.in[1]) = 100;
    }
} preset_graph;

// Only main() holds it back.
struct tap : graph {
    output_gmio out = output_gmio::create(64, 1000);
    kernel counter = kernel::create(count_for_ever);

    tap() {
        source(counter) = "kernels.cpp";
        connect(counter.out[0], out.in[0]);
    }

    int draw(int iterations) {
        std::vector<int32> block(3000000);
        run(iterations);
        for (int i = 0; i < 3; i++) {
            out.aie2gm(block.data(), block.size() * sizeof(int32));
            printf("%d ", block[0]);
        }
        return 0;
    }
} tap_graph;

struct twins : graph {
    input_plio in = input_plio::create("once", plio_32_bits, "x.txt");
    output_plio a = output_plio::create("first", plio_32_bits, "z.txt");
    output_plio b = output_plio::create("second", plio_32_bits, "../z.txt");

    twins() {
        connect(in.out[0], a.in[0]);
        connect(in.out[0], b.in[0]);
    }
} twins_graph;

ring ring_graph;

int main(int, char **argv) {
    std::string way = argv[1];
    int32 memory[64] = {};
    if (way == "late")
        connect(line_graph.adder.out[0], output_port());
    line_graph.init();
    if (way == "flood")
        flood_graph.run(1);
    if (way == "seeded")
        seeded_graph.run(1);
    if (way == "preset") {
        preset_graph.run();
        preset_graph.update(preset_graph.gain, 5);
        exit(0);
    }
    if (way == "twins")
        twins_graph.run(1);
    if (way == "count" || way == "endless")
        return tap_graph.draw(way == "count" ? 1 : -1);
    if (way == "size")
        line_graph.update(line_graph.gain, memory, 3);
    if (way != "unset")
        line_graph.update(line_graph.gain, 1);
    line_graph.run(way == "short" ? 3 : way == "untimed" ? -1 : 2);
    if (way == "untimed")
        line_graph.update(line_graph.gain, 2);
    if (way == "gmio")
        line_graph.host.aie2gm(memory, sizeof memory);
    line_graph.end();
#ifdef RING
    // Through its base class, a graph has no names for its members.
    graph &any = ring_graph;
    any.init();
    any.run(1);
    any.end();
#endif
}
