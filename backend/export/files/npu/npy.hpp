// Files: raw bytes, and NumPy arrays that hold whole frames of a port or a parameter.
#pragma once

#include "design.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <string>

namespace npu {

using Bytes = std::string;

[[noreturn]] inline void fail(const std::string &message) {
    throw std::runtime_error(message);
}

inline Bytes read_file(const std::string &path) {
    Bytes bytes;
    char block[1 << 16];
    FILE *file = fopen(path.c_str(), "rb");
    for (size_t count; file && (count = fread(block, 1, sizeof block, file));)
        bytes.append(block, count);
    if (!file || ferror(file))
        fail("can't read " + path + ": " + strerror(errno));
    fclose(file);
    return bytes;
}

inline std::string shape_text(const std::vector<int64_t> &shape) {
    std::string text;
    for (int64_t length : shape)
        text += std::to_string(length) + ", ";
    return "(" + text + ")";
}

// The value of a key in the header, which is a Python dict, without its quotes or brackets.
inline std::string npy_field(const std::string &header, const std::string &key) {
    size_t at = header.find(':', header.find(key));
    at = header.find_first_not_of(": \t\n'\"([", at);
    return at == header.npos ? "" : header.substr(at, header.find_first_of("'\")]}", at) - at);
}

// Whether a file's type is NumPy's `wanted`. One byte has no order, whatever a writer says.
inline bool is_npy_type(const std::string &given, const std::string &wanted) {
    return given.size() == wanted.size() && !given.compare(1, given.npos, wanted, 1) &&
           (given[0] != '>' || wanted[0] == '|');
}

// The frames may be stacked along new first axes, or follow each other along their own.
inline bool has_frames(const std::vector<int64_t> &shape, const std::vector<int64_t> &frame) {
    if (shape.size() != frame.size() || frame.empty())
        return shape.size() >= frame.size() &&
               std::equal(frame.rbegin(), frame.rend(), shape.rbegin());
    return shape[0] % frame[0] == 0 &&
           std::equal(frame.begin() + 1, frame.end(), shape.begin() + 1);
}

inline Bytes read_npy(const std::string &path, const Array &array) {
    Bytes file = read_file(path);
    if (file.size() < 12 || file.compare(0, 6, "\x93NUMPY"))
        fail(path + " is not a .npy file");
    size_t start = file[6] == 1 ? 10 : 12, length = 0;
    memcpy(&length, &file[8], start - 8);
    std::string header = file.substr(start, length), type = array.numpy_type;
    file.erase(0, start + length);
    std::vector<int64_t> shape;
    double bytes = atoi(array.numpy_type + 2);
    int long_axes = 0;
    std::istringstream lengths(npy_field(header, "shape"));
    for (int64_t count; lengths >> count; lengths.ignore(header.size(), ',')) {
        shape.push_back(count);
        bytes *= double(count);
        long_axes += count > 1;
    }
    if (!is_npy_type(npy_field(header, "descr"), type) ||
        (npy_field(header, "fortran_order")[0] != 'F' && long_axes > 1))
        fail("'" + std::string(array.name) + "' takes the type '" + type + "' in C order, which " +
             path + " doesn't have; save np.ascontiguousarray(array, '" + type + "')");
    if (bytes != double(file.size()))
        fail(path + " is damaged: its length is not what its header says");
    if (file.empty() || !has_frames(shape, array.shape))
        fail("'" + std::string(array.name) + "' takes whole frames of the shape " +
             shape_text(array.shape) + ", but " + path + " has " + shape_text(shape));
    if (array.element == Element::boolean)
        for (char &byte : file)
            byte = byte != 0;
    return file;
}

// The file is replaced only once all of it is written.
inline void write_npy(const std::string &path, const Array &array, const Bytes &frames) {
    std::vector<int64_t> shape = array.shape;
    if (int64_t(frames.size()) != array.bytes)
        shape.insert(shape.begin(), frames.size() / array.bytes);
    std::string header = std::string("{'descr': '") + array.numpy_type +
                         "', 'fortran_order': False, 'shape': " + shape_text(shape) + "}";
    header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
    header =
        std::string("\x93NUMPY\1\0", 8) + char(header.size()) + char(header.size() >> 8) + header;
    std::string partial = path + ".partial";
    FILE *file = fopen(partial.c_str(), "wb");
    bool written = file && fwrite(header.data(), header.size(), 1, file) &&
                   fwrite(frames.data(), frames.size(), 1, file);
    if (!file || fclose(file) || !written || rename(partial.c_str(), path.c_str())) {
        std::string why = strerror(errno);
        remove(partial.c_str());
        fail("can't write " + path + ": " + why);
    }
}

} // namespace npu
