// Runs a design on the NPU, an iteration at a time. A program of your own needs only this class.
#pragma once

#include "list.hpp"

#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_hw_context.h>
#include <xrt/xrt_kernel.h>

#include <algorithm>
#include <optional>

namespace npu {

template <class T> T load(const char *bytes) {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// Calls `visit` with a zero of the C++ type that holds an element.
template <class Visit> auto with_type(Element element, Visit visit) {
    switch (element) {
    case Element::boolean:
    case Element::u8: return visit(uint8_t());
    case Element::i8: return visit(int8_t());
    case Element::i16: return visit(int16_t());
    case Element::i32: return visit(int32_t());
    case Element::i64: return visit(int64_t());
    case Element::bf16:
    case Element::u16: return visit(uint16_t());
    case Element::u32: return visit(uint32_t());
    case Element::u64: return visit(uint64_t());
    case Element::f16: return visit(_Float16());
    case Element::f32: return visit(float());
    default: return visit(double());
    }
}

inline size_t size_of(Element element) {
    return with_type(element, [](auto zero) { return sizeof zero; });
}

// Exact, of 64-bit integers too.
inline long double number_at(Element element, const char *bytes) {
    if (element == Element::bf16) {
        uint32_t bits = uint32_t(load<uint16_t>(bytes)) << 16;
        return load<float>((const char *)&bits);
    }
    return with_type(element, [&](auto zero) { return (long double)load<decltype(zero)>(bytes); });
}

class Runner {
  public:
    const Design design = make_design();

    // `folder` is the project's, in which `make` has been run.
    explicit Runner(const std::string &folder) : constants(read_file(folder + "/data/values.bin")) {
        for (const Parameter &parameter : design.parameters)
            values.push_back(
                parameter.value < 0 ? "" : constants.substr(parameter.value, parameter.bytes));
        is_new.assign(values.size(), true);
        for (const Phase &phase : design.phases) {
            lists.emplace_back(folder + "/build/" + phase.name + ".insts", phase);
            images.emplace_back(folder + "/build/" + phase.name + ".xclbin");
            device.register_xclbin(images.back());
        }
        load_phase(0);
        for (int i = 0; i < argument_count; i++) {
            buffers[i] = xrt::bo(device, design.bytes[i], xrt::bo::flags::host_only,
                                 loaded->kernel.group_id(first_buffer + i));
            memory[i] = buffers[i].map<char *>();
            memset(memory[i], 0, design.bytes[i]);
        }
    }

    // Write an input's before an iteration, and read an output's after it.
    char *frame(const Port &port) {
        return at(port.address);
    }

    // It has `parameter.bytes` bytes, and holds from the next iteration on.
    void set(const Parameter &parameter, const char *value) {
        for (int64_t i = 0; i < parameter.bytes; i += size_of(parameter.element)) {
            long double number = number_at(parameter.element, value + i);
            if ((parameter.low >= 0 &&
                 !(number >= number_at(parameter.element, &constants[parameter.low]))) ||
                (parameter.high >= 0 &&
                 !(number <= number_at(parameter.element, &constants[parameter.high]))))
                fail("'" + std::string(parameter.name) + "' is outside its @range");
        }
        size_t index = &parameter - design.parameters.data();
        values[index].assign(value, parameter.bytes);
        is_new[index] = true;
    }

    void iterate() {
        bool has_changed = std::count(is_new.begin(), is_new.end(), true);
        settle_parameters();
        for (size_t i = 0; i < design.phases.size(); i++) {
            for (const Copy &copy : design.phases[i].before)
                if (has_changed || !copy.is_prepared)
                    run_copy(copy);
            if (!loaded)
                load_phase(i);
            dispatch(i);
            // Each phase expects an array that has been reset.
            if (design.phases.size() > 1)
                loaded.reset();
            for (const Copy &copy : design.phases[i].after)
                run_copy(copy);
        }
        has_run = true;
    }

  private:
    // The kernel's arguments are an opcode, the list, its length and the sequence's own.
    static constexpr int list_argument = 1, first_buffer = 3;
    static constexpr unsigned run_list = 3;
    static constexpr char lost_history[] =
        ". If the driver suspended the NPU or lent it to another program, the graph's history is "
        "lost; start again, and keep the NPU awake and to this program";

    struct Loaded {
        xrt::hw_context context;
        xrt::kernel kernel;
    };

    Bytes constants;
    std::vector<Bytes> values; // of each parameter; empty until it has one
    std::vector<bool> is_new;
    std::vector<InstructionList> lists;
    xrt::device device{0u};
    std::vector<xrt::xclbin> images;
    xrt::bo buffers[argument_count];
    char *memory[argument_count];
    std::optional<Loaded> loaded;
    bool has_run = false;

    char *at(Address address) const {
        return memory[address.argument] + address.offset;
    }

    int64_t integer(int parameter) const {
        return load<int64_t>(values[parameter].data());
    }

    int64_t value_of(Term term) const {
        return term.parameter < 0 ? 0 : integer(term.parameter) * term.scale;
    }

    int64_t bytes_of(Extent extent) const {
        return extent.bytes * (extent.parameter < 0 ? 1 : integer(extent.parameter) / extent.step);
    }

    void settle_parameters() {
        for (size_t i = 0; i < values.size(); i++) {
            const Parameter &parameter = design.parameters[i];
            std::vector<const void *> given;
            for (int input : parameter.inputs) {
                given.push_back(values[input].data());
                is_new[i] = is_new[i] || is_new[input];
            }
            if (parameter.derive && is_new[i])
                parameter.derive(given.data(), values[i].assign(parameter.bytes, 0).data());
            if (values[i].empty())
                fail("'" + std::string(parameter.name) + "' has no default, so it needs a value");
        }
        for (const Limit &limit : design.limits) {
            int64_t value = integer(limit.parameter);
            if (value < limit.low || value > limit.high || value % limit.multiple)
                fail("'" + std::string(design.parameters[limit.parameter].name) + "' is " +
                     std::to_string(value) + ", but it must be " + limit.rule);
        }
        for (const PlacedParameter &placed : design.placed) {
            const Bytes &value = values[placed.parameter];
            if (is_new[placed.parameter]) {
                value.copy(at(placed.address), value.size());
                buffers[parameters].sync(XCL_BO_SYNC_BO_TO_DEVICE, value.size(),
                                         placed.address.offset);
            }
        }
        is_new.assign(values.size(), false);
    }

    // Moves a walk's bytes to or from `stream`, from its loop `depth` inward, until that is at
    // `end`.
    void exchange(const Walk &walk, size_t depth, int64_t offset, std::vector<int64_t> &coordinates,
                  bool writes, char *&stream, char *end) {
        const Loop *loop = depth < walk.loops.size() ? &walk.loops[depth] : nullptr;
        bool is_run =
            depth + 1 == walk.loops.size() && loop->stride == 1 &&
            std::count(loop->steps.begin(), loop->steps.end(), 0) == int(loop->steps.size());
        if (loop && !is_run) {
            int64_t trips = 0;
            for (; trips < loop->count && stream < end; trips++) {
                exchange(walk, depth + 1, offset + trips * loop->stride, coordinates, writes,
                         stream, end);
                for (size_t b = 0; b < coordinates.size(); b++)
                    coordinates[b] += loop->steps[b];
            }
            for (size_t b = 0; b < coordinates.size(); b++)
                coordinates[b] -= trips * loop->steps[b];
            return;
        }
        bool is_real = true;
        for (size_t b = 0; b < coordinates.size(); b++) {
            int64_t back =
                std::clamp<int64_t>(coordinates[b], 0, walk.bounds[b].limit - 1) - coordinates[b];
            offset += back * walk.bounds[b].stride;
            is_real &= !back || walk.pad == Pad::edge;
        }
        int64_t bytes = std::min<int64_t>(loop ? loop->count : 1, end - stream);
        if (is_real && writes)
            memcpy(memory[walk.start.argument] + offset, stream, bytes);
        else if (is_real)
            memcpy(stream, memory[walk.start.argument] + offset, bytes);
        stream += bytes;
    }

    void exchange(const std::vector<Walk> &walks, bool writes, Bytes &bytes) {
        char *stream = bytes.data(), *end = stream + bytes.size();
        for (const Walk &walk : walks) {
            int64_t offset = walk.start.offset;
            for (Term shift : walk.shifts)
                offset += value_of(shift);
            std::vector<int64_t> coordinates;
            for (const Bound &bound : walk.bounds)
                coordinates.push_back(bound.start + value_of(bound.shift));
            if (stream < end)
                exchange(walk, 0, offset, coordinates, writes, stream, end);
        }
    }

    void run_copy(const Copy &copy) {
        Bytes bytes(bytes_of(copy.extent), 0);
        exchange(copy.source, false, bytes);
        for (const std::vector<Walk> &destination : copy.destinations)
            exchange(destination, true, bytes);
    }

    void load_phase(size_t index) {
        xrt::hw_context context(device, images[index].get_uuid());
        loaded = Loaded{context, xrt::kernel(context, "MLIR_AIE")};
    }

    std::vector<uint32_t> list_for(size_t index) const {
        const Phase &phase = design.phases[index];
        InstructionList list = lists[index];
        for (const WrittenParameter &written : phase.written)
            list.set(written.address, values[written.parameter]);
        for (const Restored &restored : phase.restored)
            if (has_run)
                list.set(restored.address, Bytes(at(restored.kept), restored.bytes));
        for (const Shift &shift : phase.shifts)
            list.move_descriptor(shift.descriptor, value_of(shift.bytes) - shift.written);
        for (const Cut &cut : phase.cuts)
            list.cut_task(cut, bytes_of(cut.extent) - cut.bytes_before);
        std::vector<PolledLock> polled = phase.polled;
        if (has_run && phase.must_stay_loaded)
            polled.push_back({0, 0, 0});
        return list.finish(polled);
    }

    void dispatch(size_t index) {
        if (!design.phases[index].pushes)
            return;
        std::vector<uint32_t> words = list_for(index);
        xrt::bo list(device, 4 * words.size(), xrt::bo::flags::cacheable,
                     loaded->kernel.group_id(list_argument));
        memcpy(list.map<void *>(), words.data(), 4 * words.size());
        for (xrt::bo *buffer : {&list, &buffers[inputs], &buffers[outputs], &buffers[work]})
            buffer->sync(XCL_BO_SYNC_BO_TO_DEVICE);
        xrt::run run = loaded->kernel(run_list, list, words.size(), buffers[inputs],
                                      buffers[outputs], buffers[parameters], buffers[work]);
        ert_cmd_state state = run.wait();
        if (state != ERT_CMD_STATE_COMPLETED)
            fail("the NPU did not finish '" + std::string(design.phases[index].name) +
                 "'; XRT gives the state " + std::to_string(state) +
                 (has_run && design.phases[index].must_stay_loaded ? lost_history : ""));
        for (Argument argument : {outputs, work})
            buffers[argument].sync(XCL_BO_SYNC_BO_FROM_DEVICE);
    }
};

} // namespace npu
