// Runs the design on .npy files, and may compare its outputs with others.
#include "run.hpp"

#include <cmath>
#include <filesystem>

using namespace npu;

namespace {

const char usage[] =
    "usage: build/host [NAME=FILE.npy | PARAMETER=NUMBER | --expect OUTPUT=FILE.npy]...\n"
    "                  [--iterations N] [--tolerance T] [--integer-tolerance U]\n"
    "An input's file has a frame for each iteration. A parameter's has one value, or one for "
    "each.\n"
    "A float may differ from what is expected by T times the greatest size of those,\n"
    "and an integer by U.\n";

struct Request {
    std::map<const Array *, Bytes> given, expected;
    std::map<const Array *, std::string> paths; // of outputs
    int64_t iterations = 0;
    long double tolerance = 0, integer_tolerance = 0;
};

template <class T> const T *find(const std::vector<T> &arrays, const std::string &name) {
    for (const T &array : arrays)
        if (name == array.name)
            return &array;
    return nullptr;
}

long double parse_number(const std::string &text) {
    char *end;
    long double number = strtold(text.c_str(), &end);
    if (text.empty() || *end)
        fail("'" + text + "' is neither a number nor a .npy file");
    return number;
}

Bytes parse_scalar(const Parameter &parameter, const std::string &text) {
    Element element = parameter.element;
    if (parameter.bytes != int64_t(size_of(element)))
        fail("'" + std::string(parameter.name) + "' has several elements, so it takes a .npy file");
    long double number = text == "true" ? 1 : text == "false" ? 0 : parse_number(text);
    if (element == Element::bf16) {
        float single = float(number);
        uint32_t bits = load<uint32_t>((const char *)&single);
        number = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    return with_type(element, [&](auto value) {
        using T = decltype(value);
        if constexpr (std::is_integral_v<T>)
            if (number != std::floor(number) || number < std::numeric_limits<T>::min() ||
                number > (element == Element::boolean ? 1 : std::numeric_limits<T>::max()))
                fail("'" + std::string(parameter.name) + "' can't hold " + text);
        value = T(number);
        return Bytes((const char *)&value, sizeof value);
    });
}

void take_file(const Design &design, Request &request, const std::string &word, bool is_expected) {
    size_t equals = word.find('=');
    if (equals == word.npos)
        fail("'" + word + "' is not NAME=FILE; see --help");
    std::string name = word.substr(0, equals), value = word.substr(equals + 1);
    bool is_npy = std::filesystem::path(value).extension() == ".npy";
    const Port *port = find(design.ports, name);
    const Parameter *parameter = find(design.parameters, name);
    bool is_output = port && port->address.argument == outputs;
    if (port && !is_npy)
        fail("'" + name + "' takes a .npy file, not " + value);
    else if (is_expected && !is_output)
        fail("the design has no output '" + name + "'");
    else if (is_expected)
        request.expected[port] = read_npy(value, *port);
    else if (is_output)
        request.paths[port] = value;
    else if (port)
        request.given[port] = read_npy(value, *port);
    else if (parameter && parameter->is_exposed)
        request.given[parameter] =
            is_npy ? read_npy(value, *parameter) : parse_scalar(*parameter, value);
    else
        fail("the design has no port or parameter '" + name + "'");
}

Request parse(const Design &design, int count, char **words) {
    Request request;
    for (int i = 1; i < count; i++) {
        std::string word = words[i];
        bool has_more = i + 1 < count;
        if (word == "--iterations" && has_more) {
            long double number = parse_number(words[++i]);
            if (!(number >= 1 && number < 0x1p62) || number != std::floor(number))
                fail("--iterations takes a whole number from 1 up");
            request.iterations = int64_t(number);
        } else if (word == "--tolerance" && has_more) {
            request.tolerance = parse_number(words[++i]);
        } else if (word == "--integer-tolerance" && has_more) {
            request.integer_tolerance = parse_number(words[++i]);
        } else {
            bool is_expected = word == "--expect" && has_more;
            take_file(design, request, words[i += is_expected], is_expected);
        }
    }
    for (const Port &port : design.ports)
        if (port.address.argument == inputs && !request.given.count(&port))
            fail("the input '" + std::string(port.name) + "' needs a file; see --help");
    return request;
}

// Without --iterations, all that have several frames must agree.
int64_t count_iterations(const Design &design, const Request &request) {
    int64_t iterations = request.iterations;
    for (const auto &[array, bytes] : request.given)
        if (!request.iterations)
            iterations = std::max<int64_t>(iterations, bytes.size() / array->bytes);
    for (const auto &[array, bytes] : request.given) {
        int64_t frames = bytes.size() / array->bytes;
        if (frames < iterations && (frames > 1 || find(design.ports, array->name)))
            fail("'" + std::string(array->name) + "' has " + std::to_string(frames) +
                 " frames, but there are " + std::to_string(iterations) + " iterations");
    }
    return std::max<int64_t>(iterations, 1);
}

// Unless the tolerance is 0, a float of 16 bits may be a few steps away.
long double allowed_error(const Request &request, Element element, long double greatest) {
    if (element < Element::f16)
        return element == Element::boolean ? 0 : request.integer_tolerance;
    bool is_short = request.tolerance > 0 && size_of(element) == 2;
    return greatest * std::max(request.tolerance, is_short ? 1e-2L : 0);
}

bool compare(const Array &port, const Bytes &got, const Bytes &expected, const Request &request) {
    size_t size = size_of(port.element), wrong = 0, first = 0;
    if (got.size() != expected.size()) {
        printf("%s: %zu frames, but %zu were expected\n", port.name, got.size() / port.bytes,
               expected.size() / port.bytes);
        return false;
    }
    long double scale = 0, worst = 0;
    for (size_t i = 0; i < got.size(); i += size)
        if (long double number = number_at(port.element, &expected[i]); std::isfinite(number))
            scale = std::max(scale, std::abs(number));
    long double allowed = allowed_error(request, port.element, scale);
    for (size_t i = 0; i < got.size(); i += size) {
        long double a = number_at(port.element, &got[i]), b = number_at(port.element, &expected[i]);
        if (a == b || (std::isnan(a) && std::isnan(b)))
            continue;
        worst = std::max(worst, std::abs(a - b));
        if (!(std::abs(a - b) <= allowed) && !wrong++)
            first = i;
    }
    if (wrong)
        printf("%s: %zu of %zu elements differ; the first, number %zu, is %.9Lg and not %.9Lg\n",
               port.name, wrong, got.size() / size, first / size,
               number_at(port.element, &got[first]), number_at(port.element, &expected[first]));
    else if (worst > 0)
        printf("%s: as expected, to within %.3Lg\n", port.name, worst);
    else
        printf("%s: as expected\n", port.name);
    return !wrong;
}

bool run(int count, char **words) {
    Runner runner(std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path());
    const Design &design = runner.design;
    Request request = parse(design, count, words);
    std::map<const Array *, Bytes> results;
    for (int64_t n = 0, iterations = count_iterations(design, request); n < iterations; n++) {
        for (const Parameter &parameter : design.parameters) {
            auto given = request.given.find(&parameter);
            if (given != request.given.end() && n * parameter.bytes < int64_t(given->second.size()))
                runner.set(parameter, &given->second[n * parameter.bytes]);
        }
        for (const Port &port : design.ports)
            if (port.address.argument == inputs)
                request.given[&port].copy(runner.frame(port), port.bytes, n * port.bytes);
        runner.iterate();
        for (const Port &port : design.ports)
            if (request.paths.count(&port) || request.expected.count(&port))
                results[&port].append(runner.frame(port), port.bytes);
    }
    for (const auto &[port, path] : request.paths)
        write_npy(path, *port, results[port]);
    bool agrees = true;
    for (const auto &[port, expected] : request.expected)
        agrees &= compare(*port, results[port], expected, request);
    return agrees;
}

} // namespace

int main(int count, char **words) {
    if (count == 2 && !strcmp(words[1], "--help"))
        return fputs(usage, stdout) < 0;
    try {
        return !run(count, words);
    } catch (const std::exception &error) {
        fprintf(stderr, "error: %s\n", error.what());
        return 2;
    }
}
