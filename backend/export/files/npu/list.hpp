// The instruction list that aiecc makes of a run-time sequence, and what parameters change in it.
//
// The format is that of mlir-aie's include/aie/Runtime/TxnEncoding.h, and the registers are those
// of aie-rt's xaiemlgbl_params.h.
#pragma once

#include "npy.hpp"

#include <map>

namespace npu {

class InstructionList {
  public:
    InstructionList(const std::string &path, const Phase &phase) {
        Bytes bytes = read_file(path);
        words.resize(bytes.size() / 4);
        bytes.copy((char *)words.data(), 4 * words.size());
        bool is_sound = words.size() >= header_words;
        for (size_t at = header_words, count; is_sound && at < words.size(); at += count) {
            count = length(at);
            is_sound = count >= 4 && count <= words.size() - at;
            if (is_sound)
                note(at);
        }
        for (const WrittenParameter &written : phase.written)
            is_sound &= blocks.count(place(written.address)) == 1;
        for (const Restored &restored : phase.restored)
            is_sound &= blocks.count(place(restored.address)) == 1;
        if (!is_sound || int64_t(patches.size()) != phase.descriptors ||
            int64_t(pushes.size()) != phase.pushes || waits.size() != pushes.size())
            fail(path + " is not the list that host/design.cpp describes; build both from one "
                        "export, with the mlir-aie that rules.mk names");
    }

    void set(TileAddress address, const Bytes &value) {
        size_t at = blocks[place(address)];
        value.copy((char *)&words[at + block_data], 4 * (length(at) - block_data));
    }

    void move_descriptor(int64_t descriptor, int64_t bytes) {
        words[patches[descriptor] + patch_offset] += uint32_t(bytes);
        fields(descriptor)[1] += uint32_t(bytes);
    }

    // Ends a task after `bytes`, if it has more.
    void cut_task(const Cut &cut, int64_t bytes) {
        if (bytes <= 0) {
            dropped[pushes[cut.push]] = dropped[waits[cut.wait]] = true;
            return;
        }
        int64_t left = bytes / 4, lap = fields(cut.descriptor)[0], at = cut.descriptor;
        while (fields(at)[7] & uses_next)
            lap += fields(++at)[0];
        uint32_t &task = words[pushes[cut.push] + write_value];
        if (left >= lap) {
            if (left / lap <= (task >> 16 & 0xff))
                task = (task & ~0xff0000u) | uint32_t(left / lap - 1) << 16;
            return;
        }
        for (at = cut.descriptor; left > fields(at)[0]; at++)
            left -= fields(at)[0];
        fields(at)[0] = uint32_t(left);
        fields(at)[7] &= ~uses_next;
    }

    // What the NPU runs. mlir-aie has no operation that waits for a lock, so polls are added here.
    std::vector<uint32_t> finish(const std::vector<PolledLock> &polled) const {
        std::vector<uint32_t> list(words.begin(), words.begin() + header_words);
        for (const PolledLock &lock : polled)
            list.insert(list.end(), {mask_poll, 0, place(lock), 0, 1, 0x3f, 7 * 4});
        for (size_t at = header_words; at < words.size(); at += length(at))
            if (!dropped.count(at))
                list.insert(list.end(), &words[at], &words[at] + length(at));
        list[2] += uint32_t(polled.size() - dropped.size());
        list[3] = uint32_t(4 * list.size());
        return list;
    }

  private:
    enum : uint32_t { write, block_write, mask_write = 3, mask_poll, wait = 0x80, patch };
    enum : size_t { header_words = 4, write_value = 4, block_data = 4, patch_offset = 10 };
    static constexpr uint32_t uses_next = 1 << 26, shim_locks = 0x14000, core_locks = 0x1f000;

    std::vector<uint32_t> words;
    // These have the places of instructions among the words.
    std::vector<size_t> descriptors, patches, pushes, waits;
    std::map<uint32_t, size_t> blocks; // the last to each address
    std::map<size_t, bool> dropped;

    static uint32_t place(TileAddress address) {
        return uint32_t(address.column) << 25 | uint32_t(address.row) << 20 | address.offset;
    }

    static uint32_t place(PolledLock lock) {
        return place(TileAddress{lock.column, lock.row,
                                 (lock.row ? core_locks : shim_locks) + 16 * lock.number});
    }

    uint32_t *fields(int64_t descriptor) {
        return &words[descriptors[descriptor] + block_data];
    }

    // 0 for what is not known here.
    size_t length(size_t at) const {
        switch (words[at] & 0xff) {
        case write: return 6;
        case block_write: return at + 3 < words.size() ? words[at + 3] / 4 : 0;
        case mask_write: return 7;
        case wait: return 4;
        case patch: return 12;
        default: return 0;
        }
    }

    // A descriptor is a block of 8 words, whose second is then patched. Of single words, the
    // sequence writes only its tasks and one lock to the shims.
    void note(size_t at) {
        uint32_t opcode = words[at] & 0xff;
        if (opcode == block_write) {
            blocks[words[at + 2]] = at;
        } else if (opcode == write && !(words[at + 2] >> 20 & 31) && words[at + 2] != shim_locks) {
            pushes.push_back(at);
        } else if (opcode == wait) {
            waits.push_back(at);
        } else if (opcode == patch && blocks.count(words[at + 6] - 4)) {
            descriptors.push_back(blocks[words[at + 6] - 4]);
            patches.push_back(at);
        }
    }
};

} // namespace npu
