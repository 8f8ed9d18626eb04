#include "runtime/formats/riff.h"

#include "runtime/core/integer.h"
#include "runtime/formats/signature.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ID_BYTES = 4,
    CHUNK_HEADER_BYTES = 8,
    FILE_HEADER_BYTES = 12,
    WINDOW_BYTES = 1 << 20, // as much as is looked at of what follows the samples
    SECTOR_BYTES = 4096,
};

static uint32_t size_at(const Riff *riff, const char *at) {
    uint32_t size;
    memcpy(&size, at, sizeof size);
    return riff->big_endian ? __builtin_bswap32(size) : size;
}

static bool is_id(const char *at, const char *id) {
    return !memcmp(at, id, strlen(id));
}

static bool is_file_header(const char *at) {
    return (is_id(at, "RIFF") || is_id(at, "RIFX") || is_id(at, "RF64") || is_id(at, "BW64")) &&
           is_id(at + CHUNK_HEADER_BYTES, "WAVE");
}

// Reads `bytes`, and keeps the first `room` of them.
static Status take(Reader *reader, Riff *riff, void *kept, int64_t room, int64_t bytes) {
    char rest[SECTOR_BYTES];
    for (int64_t done = 0, got; done < bytes; done += got) {
        int64_t wanted = least(bytes - done, done < room ? room - done : (int64_t)sizeof rest);
        if (raw_read(reader, done < room ? (char *)kept + done : rest, wanted, &got))
            return STATUS_BAD_PROGRAM;
        if (!got)
            return bad_data("'%s' is not a WAV file, or is damaged: it ends before any samples",
                            reader->path);
    }
    riff->start += bytes;
    return STATUS_DONE;
}

// Some programs put an ID3 tag before all else. Its size has 7 bits in each byte.
static Status skip_id3(Reader *reader, Riff *riff, char header[FILE_HEADER_BYTES]) {
    enum { SIZE_AT = 6, ID3_HEADER_BYTES = 10 };
    int64_t size = 0;
    for (int i = SIZE_AT; i < ID3_HEADER_BYTES; i++)
        size = size << 7 | (header[i] & 0x7f);
    if (take(reader, riff, NULL, 0, size + ID3_HEADER_BYTES - FILE_HEADER_BYTES))
        return STATUS_BAD_PROGRAM;
    return take(reader, riff, header, FILE_HEADER_BYTES, FILE_HEADER_BYTES);
}

Status riff_read_header(Reader *reader, Riff *riff) {
    char header[FILE_HEADER_BYTES];
    if (take(reader, riff, header, sizeof header, sizeof header) ||
        (is_id(header, "ID3") && skip_id3(reader, riff, header)))
        return STATUS_BAD_PROGRAM;
    if (!is_file_header(header))
        return signature_mismatch(reader, "a WAV file");
    riff->big_endian = is_id(header, "RIFX");
    int64_t before = riff->start - ID_BYTES; // what the file's size leaves out
    uint64_t sizes[2] = {size_at(riff, header + ID_BYTES), UINT32_MAX}; // RF64's: file, samples
    for (;;) {
        if (take(reader, riff, header, CHUNK_HEADER_BYTES, CHUNK_HEADER_BYTES))
            return STATUS_BAD_PROGRAM;
        int64_t size = size_at(riff, header + ID_BYTES);
        if (is_id(header, "data")) {
            riff->bytes = size != UINT32_MAX ? size : sizes[1] >> 62 ? 0 : (int64_t)sizes[1];
            riff->file_bytes = sizes[0] >> 62 ? 0 : before + (int64_t)sizes[0];
            return STATUS_DONE;
        }
        bool is_format = is_id(header, "fmt ");
        if (is_format)
            riff->format_bytes = (uint32_t)least(size + size % 2, sizeof riff->format);
        int64_t room = is_format ? sizeof riff->format : is_id(header, "ds64") ? sizeof sizes : 0;
        if (take(reader, riff, is_format ? riff->format : (void *)sizes, room, size + size % 2))
            return STATUS_BAD_PROGRAM;
    }
}

// What programs write before they know: nothing, or about the most that 31 or 32 bits hold.
static bool is_placeholder(int64_t bytes) {
    return !bytes || (bytes >= 0x7fff0000 && bytes <= 0x80000000) ||
           (bytes >= 0xffff0000 && bytes <= UINT32_MAX);
}

static bool is_tag(const char *at) {
    return (is_id(at, "LIST") && (is_id(at + 8, "INFO") || is_id(at + 8, "adtl"))) ||
           ((is_id(at, "id3 ") || is_id(at, "ID3 ")) && is_id(at + 8, "ID3")) ||
           (is_id(at, "cue ") && !at[7] && !at[10] && !at[11] && at[4] % 4 == 0);
}

int64_t riff_find_tags(const char *bytes, int64_t count) {
    for (const char *at = bytes; at + RIFF_TAG_BYTES <= bytes + count; at++)
        if (((*at | 0x20) == 'i' || *at == 'L' || *at == 'c') && is_tag(at))
            return at - bytes;
    return count;
}

// What follows a place where the samples may end.
typedef struct {
    char *bytes;
    int64_t held;  // the first of them
    int64_t total; // up to the end of the file; UNKNOWN if a pipe has more
} Rest;

typedef enum { REST_CHUNKS, REST_UNKNOWN, REST_SECOND_SOUND } RestKind;

static bool is_zeros(const char *bytes, int64_t count) {
    return !count || (!*bytes && !memcmp(bytes, bytes + 1, count - 1));
}

static bool has_id(const char *at) {
    for (int i = 0; i < ID_BYTES; i++)
        if (!isalnum((unsigned char)at[i]) && at[i] != ' ' && at[i] != '_')
            return false;
    return true;
}

static RestKind classify(const Riff *riff, int64_t bytes, const Rest *rest, int64_t step) {
    enum { ID3V1_BYTES = 128 };
    bool tagged = false; // so the samples ended here, even if the chunks are damaged
    for (int64_t at = 0;;) {
        // A chunk of odd size should be padded, but not every program does that.
        at += (bytes + at) % 2 && at < rest->held && !isalnum((unsigned char)rest->bytes[at]);
        const char *chunk = rest->bytes + least(at, rest->held);
        int64_t held = rest->held - at;
        int64_t left = rest->total == UNKNOWN ? INT64_MAX : rest->total - at;
        if (held >= FILE_HEADER_BYTES && (is_file_header(chunk) || is_id(chunk, "data")))
            return REST_SECOND_SOUND;
        if (left >= 0 && (left < step || (bytes && left < SECTOR_BYTES && is_zeros(chunk, held))))
            return REST_CHUNKS;
        tagged |= at > 1 && left >= 0 && riff->start + bytes + at == riff->file_bytes;
        if (held >= CHUNK_HEADER_BYTES)
            tagged |= is_id(chunk, "LIST") || is_id(chunk, "id3 ") || is_id(chunk, "ID3 ") ||
                      is_id(chunk, "ID3\3") || is_id(chunk, "ID3\4") ||
                      (is_id(chunk, "TAG") && left == ID3V1_BYTES);
        if (held < CHUNK_HEADER_BYTES || !has_id(chunk))
            return tagged ? REST_CHUNKS : REST_UNKNOWN;
        at += CHUNK_HEADER_BYTES + (int64_t)size_at(riff, chunk + ID_BYTES);
    }
}

static Status explain(const Reader *reader, const Riff *riff, RestKind kind) {
    if (kind == REST_SECOND_SOUND)
        return bad_data("'%s' holds a second recording after the one that its header describes; "
                        "join them with a sound tool, such as sox, and not with cat",
                        reader->path);
    if (kind == REST_UNKNOWN)
        return bad_data("the header of '%s' gives it %lld bytes of samples, but more data follows "
                        "them, as when a recorder is stopped early; mend the header with 'ffmpeg "
                        "-ignore_length 1 -i IN.wav -c copy OUT.wav', or without -ignore_length 1 "
                        "if that data is no sound",
                        reader->path, (long long)riff->bytes);
    return STATUS_DONE;
}

// Of a file, after so many bytes of samples. The descriptor is at the first sample.
static void look_after(const Reader *reader, int64_t bytes, int64_t available, Rest *rest) {
    off_t start = lseek(reader->descriptor, 0, SEEK_CUR);
    ssize_t got = pread(reader->descriptor, rest->bytes, WINDOW_BYTES, start + bytes);
    rest->held = got < 0 ? 0 : got;
    rest->total = available - bytes;
}

static Status measure_file(const Reader *reader, const Riff *riff, int64_t step, Rest *rest,
                           int64_t *bytes) {
    int64_t available = reader->bytes - riff->start;
    RestKind kind = REST_CHUNKS;
    // The size as it is, and then as it would be if it had wrapped.
    for (*bytes = riff->bytes; *bytes <= available; *bytes += (int64_t)1 << 32) {
        look_after(reader, *bytes, available, rest);
        kind = classify(riff, *bytes, rest, step);
        if (kind != REST_UNKNOWN && (riff->bytes != UINT32_MAX || !rest->total))
            return explain(reader, riff, kind);
    }
    *bytes = riff->bytes;
    if (!is_placeholder(riff->bytes))
        return explain(reader, riff, kind);
    int64_t tail = available - least(available, WINDOW_BYTES);
    look_after(reader, tail, available, rest);
    *bytes = tail + riff_find_tags(rest->bytes, rest->held);
    return STATUS_DONE;
}

Status riff_measure(const Reader *reader, const Riff *riff, int64_t step, int64_t *bytes) {
    if (reader->bytes == UNKNOWN) {
        *bytes = is_placeholder(riff->bytes) ? UNKNOWN : riff->bytes;
        return STATUS_DONE;
    }
    Rest rest = {.bytes = allocate_untouched(WINDOW_BYTES)};
    Status status =
        rest.bytes ? measure_file(reader, riff, step, &rest, bytes) : STATUS_BAD_PROGRAM;
    free(rest.bytes);
    return status;
}

Status riff_check_rest(Reader *reader, const Riff *riff, int64_t step) {
    Rest rest = {.bytes = allocate_untouched(WINDOW_BYTES)};
    Status status = rest.bytes ? raw_read_fully(reader, rest.bytes, WINDOW_BYTES, &rest.held)
                               : STATUS_BAD_PROGRAM;
    rest.total = rest.held < WINDOW_BYTES ? rest.held : UNKNOWN;
    if (!status)
        status = explain(reader, riff, classify(riff, riff->bytes, &rest, step));
    free(rest.bytes);
    return status;
}
