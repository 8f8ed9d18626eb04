// WAV, through libsndfile. That takes a header's sizes on trust, so riff.c finds the samples of an
// input, and libsndfile decodes them a block at a time, as a small file in memory.
#include "runtime/core/integer.h"
#include "runtime/formats/level.h"
#include "runtime/formats/library.h"
#include "runtime/formats/recording.h"
#include "runtime/formats/riff.h"

#include <math.h>
#include <poll.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(sf_open_fd) X(sf_open_virtual) X(sf_close) X(sf_strerror) X(sf_command) X(sf_seek)           \
    X(sf_read_raw) X(sf_read_short) X(sf_read_int) X(sf_read_float) X(sf_read_double)              \
    X(sf_write_raw)
// clang-format on
DEFINE_LIBRARY(Libsndfile, load_libsndfile, SNDFILE_SONAME, FUNCTIONS)

enum { BLOCK_BYTES = 1 << 16, DEFAULT_RATE = 48000, MAX_HEADER_BYTES = 1 << 10 };

typedef struct {
    char bytes[MAX_HEADER_BYTES + BLOCK_BYTES];
    int64_t length, position;
} MemoryFile;

typedef struct {
    Libsndfile lib;
    SNDFILE *file;
    SF_INFO info;
    double block[2 * BLOCK_BYTES / sizeof(double)]; // decoded, or scaled; a sample at most doubles
    // Of an input.
    Riff riff;
    MemoryFile memory;
    char *stored;   // the samples in `memory`
    int64_t held;   // their bytes
    int64_t step;   // the bytes of one sample of every channel
    int64_t unread; // the bytes still in the file, or UNKNOWN
    bool checks_rest;
    int64_t block_bytes, given_bytes;
    _Atomic double peak; // of an input or an output
} Sound;

typedef struct {
    int subtype;
    AiecElement element;
    int stored_bytes;
} WavEncoding;

// An element is written in the first that has it.
static const WavEncoding encodings[] = {
    {SF_FORMAT_PCM_U8, AIEC_U8, 1},
    {SF_FORMAT_PCM_16, AIEC_I16, 2},
    {SF_FORMAT_PCM_32, AIEC_I32, 4},
    {SF_FORMAT_PCM_24, AIEC_I32, 3},
    {SF_FORMAT_FLOAT, AIEC_F32, 4},
    {SF_FORMAT_DOUBLE, AIEC_F64, 8},
    {SF_FORMAT_ULAW, AIEC_I16, 1},
    {SF_FORMAT_ALAW, AIEC_I16, 1},
    {0},
};

static int subtype_of(AiecElement part) {
    const WavEncoding *encoding = encodings;
    while (encoding->subtype && encoding->element != part)
        encoding++;
    return encoding->subtype;
}

static const char *refuses_wav(const AppPort *port) {
    return port->role != AIEC_OUTPUT || subtype_of(element_facts[port->element].part)
               ? NULL
               : "a WAV file holds u8, i16, i32, f32 or f64";
}

static Sound *make_sound(void **state, const char *path) {
    Sound *sound = *state = allocate(sizeof *sound);
    return sound && !load_libsndfile(&sound->lib, path) ? sound : NULL;
}

static void release_wav(void *state) {
    Sound *sound = state;
    if (sound->file)
        sound->lib.sf_close(sound->file);
    free(sound);
}

static sf_count_t memory_length(void *file) {
    return ((MemoryFile *)file)->length;
}

static sf_count_t memory_tell(void *file) {
    return ((MemoryFile *)file)->position;
}

static sf_count_t memory_seek(sf_count_t offset, int whence, void *file) {
    offset += whence == SEEK_CUR ? memory_tell(file) : whence == SEEK_END ? memory_length(file) : 0;
    return ((MemoryFile *)file)->position = offset;
}

static sf_count_t memory_read(void *data, sf_count_t count, void *file) {
    MemoryFile *memory = file;
    if (memory->position < 0 || memory->position >= memory->length)
        return 0;
    count = least(count, memory->length - memory->position);
    memcpy(data, memory->bytes + memory->position, count);
    memory->position += count;
    return count;
}

static char *put_chunk_header(const Riff *riff, char *at, const char *id, uint32_t size) {
    size = riff->big_endian ? __builtin_bswap32(size) : size;
    return mempcpy(mempcpy(at, id, 4), &size, sizeof size);
}

static SNDFILE *open_decoder(const Reader *reader, Sound *sound) {
    static SF_VIRTUAL_IO calls = {memory_length, memory_seek, memory_read, NULL, memory_tell};
    const Riff *riff = &sound->riff;
    MemoryFile *memory = &sound->memory;
    char *at =
        put_chunk_header(riff, mempcpy(memory->bytes + 8, "WAVE", 4), "fmt ", riff->format_bytes);
    at = mempcpy(at, riff->format, riff->format_bytes);
    sound->stored = put_chunk_header(riff, at, "data", BLOCK_BYTES);
    memory->length = sound->stored + BLOCK_BYTES - memory->bytes;
    put_chunk_header(riff, memory->bytes, riff->big_endian ? "RIFX" : "RIFF", memory->length - 8);
    // Where a format contradicts itself, libsndfile judges by the first samples.
    if (reader->is_file)
        (void)!pread(reader->descriptor, sound->stored, BLOCK_BYTES,
                     lseek(reader->descriptor, 0, SEEK_CUR));
    return sound->lib.sf_open_virtual(&calls, SFM_READ, &sound->info, memory);
}

static Status cut_short(const Reader *reader, int64_t promised, int64_t found) {
    return bad_data("'%s' is cut short: its header promises %lld samples, but only %lld are there",
                    reader->path, (long long)promised, (long long)found);
}

static void set_level(Reader *reader) {
    const AppPort *port = reader->port;
    double stored = level_full_scale(reader->element);
    double wanted = port->options.full_scale;
    reader->level = (Level){.full_scale = wanted ? wanted : stored, .is_wav = true};
    if (!wanted) {
        reader->level.faint_peak = &((Sound *)reader->state)->peak;
        return;
    }
    reader->gain = wanted / stored;
    reader->zero = level_silence(reader->element);
    reader->silence = element_facts[port->element].kind == 'u' ? wanted : 0;
}

static Status open_wav(Reader *reader) {
    Sound *sound = make_sound(&reader->state, reader->path);
    if (!sound || riff_read_header(reader, &sound->riff))
        return STATUS_BAD_PROGRAM;
    const SF_INFO *info = &sound->info;
    sound->file = open_decoder(reader, sound);
    if (!sound->file)
        return bad_data("'%s' is compressed or damaged; save it as PCM or float WAV (%s)",
                        reader->path, sound->lib.sf_strerror(NULL));
    const WavEncoding *encoding = encodings;
    while (encoding->subtype && encoding->subtype != (info->format & SF_FORMAT_SUBMASK))
        encoding++;
    if (!encoding->subtype)
        return bad_data("'%s' is compressed; save it as PCM or float WAV", reader->path);
    sound->step = (int64_t)encoding->stored_bytes * info->channels;
    if (riff_measure(reader, &sound->riff, sound->step, &sound->unread))
        return STATUS_BAD_PROGRAM;
    int64_t samples = sound->unread / sound->step;
    int64_t present = (reader->bytes - sound->riff.start) / sound->step;
    if (reader->bytes != UNKNOWN && samples > present)
        return cut_short(reader, samples, present);
    sound->checks_rest = reader->bytes == UNKNOWN && sound->unread != UNKNOWN;
    if (sound->unread != UNKNOWN)
        reader->bytes = samples * info->channels * element_facts[encoding->element].bytes;
    bool pairs = element_parts(reader->port->element) == 2 && info->channels % 2 == 0;
    if (recording_open(reader, (Recording){encoding->element, pairs, info->channels / (1 + pairs),
                                           info->samplerate}))
        return STATUS_BAD_PROGRAM;
    set_level(reader);
    return STATUS_DONE;
}

static int64_t read_samples(Sound *sound, AiecElement element, int64_t count) {
    void *block = sound->block;
    switch (element) {
    case AIEC_I16: return sound->lib.sf_read_short(sound->file, block, count);
    case AIEC_I32: return sound->lib.sf_read_int(sound->file, block, count);
    case AIEC_F32: return sound->lib.sf_read_float(sound->file, block, count);
    case AIEC_F64: return sound->lib.sf_read_double(sound->file, block, count);
    default: return sound->lib.sf_read_raw(sound->file, block, count);
    }
}

#define RAISE_PEAK(Sample)                                                                         \
    for (const Sample *at = samples; at < (const Sample *)samples + bytes / sizeof *at; at++)      \
        if (fabs((double)*at) > peak && isfinite((double)*at))                                     \
            peak = fabs((double)*at);                                                              \
    return peak

static double raise_peak(double peak, AiecElement part, const void *samples, int64_t bytes) {
    switch (part) {
    case AIEC_I16: RAISE_PEAK(int16_t);
    case AIEC_I32: RAISE_PEAK(int32_t);
    case AIEC_F32: RAISE_PEAK(float);
    case AIEC_F64: RAISE_PEAK(double);
    default: return peak;
    }
}

// Reads once, and counts the bytes held that are surely samples.
static Status fetch_stored(Reader *reader, Sound *sound, int64_t *usable) {
    int64_t room = BLOCK_BYTES - sound->held;
    int64_t got;
    if (raw_read(reader, sound->stored + sound->held,
                 sound->unread == UNKNOWN ? room : least(room, sound->unread), &got))
        return STATUS_BAD_PROGRAM;
    *usable = sound->held += got;
    if (sound->unread != UNKNOWN) {
        sound->unread = got ? sound->unread - got : 0;
        return STATUS_DONE;
    }
    *usable = riff_find_tags(sound->stored, sound->held);
    if (*usable < sound->held || !got) {
        sound->held = *usable;
        sound->unread = 0;
    } else if (poll(&(struct pollfd){reader->descriptor, POLLIN, 0}, 1, 0) > 0) {
        // The read may have ended within a tag, and the next won't wait.
        *usable -= least(*usable, RIFF_TAG_BYTES);
    }
    return STATUS_DONE;
}

static Status read_block(Reader *reader, Sound *sound) {
    int64_t sample_bytes = (int64_t)element_facts[reader->element].bytes * sound->info.channels;
    int64_t usable = sound->unread ? 0 : sound->held;
    while (usable < sound->step && sound->unread)
        if (fetch_stored(reader, sound, &usable))
            return STATUS_BAD_PROGRAM;
    int64_t samples = usable / sound->step;
    int64_t count = samples * sound->info.channels;
    if (!samples && reader->bytes != UNKNOWN)
        return cut_short(reader, reader->bytes / sample_bytes, reader->position / sample_bytes);
    if (sound->lib.sf_seek(sound->file, 0, SEEK_SET) ||
        read_samples(sound, reader->element, count) != count)
        return bad_data("cannot read '%s': %s", reader->path, sound->lib.sf_strerror(sound->file));
    sound->block_bytes = samples * sample_bytes;
    sound->given_bytes = 0;
    if (sound->peak <= LEVEL_FAINT)
        sound->peak = raise_peak(sound->peak, reader->element, sound->block, sound->block_bytes);
    sound->held -= samples * sound->step;
    memmove(sound->stored, sound->stored + samples * sound->step, sound->held);
    return STATUS_DONE;
}

static Status end_wav(Reader *reader) {
    Sound *sound = reader->state;
    int64_t got;
    if (!sound->checks_rest)
        return STATUS_DONE;
    // Less than a sample may be left.
    if (raw_read_fully(reader, sound->stored, sound->unread, &got))
        return STATUS_BAD_PROGRAM;
    return riff_check_rest(reader, &sound->riff, sound->step);
}

static Status read_wav(Reader *reader, void *data, int64_t bytes, int64_t *got) {
    Sound *sound = reader->state;
    *got = 0;
    if (sound->given_bytes == sound->block_bytes && read_block(reader, sound))
        return STATUS_BAD_PROGRAM;
    int64_t held = sound->block_bytes - sound->given_bytes;
    *got = held < bytes ? held : bytes;
    memcpy(data, (char *)sound->block + sound->given_bytes, *got);
    sound->given_bytes += *got;
    return STATUS_DONE;
}

static Status choose_rate(const Writer *writer, double exact, int *rate) {
    if (exact && !(exact >= 0.5 && exact <= INT32_MAX))
        return bad_data("'%s' cannot have %g samples a second; give --sample-rate", writer->path,
                        exact);
    *rate = exact ? (int)lround(exact) : DEFAULT_RATE;
    if (!exact)
        say_warning("no input has a sample rate, so '%s' gets %d Hz; --sample-rate gives another",
                    writer->path, *rate);
    else if (fabs(exact - *rate) > 1e-4)
        say_warning("'%s' gets %d Hz, the nearest to %.4f Hz that a WAV file can say", writer->path,
                    *rate, exact);
    return STATUS_DONE;
}

static bool needs_rf64(const Writer *writer, int64_t frames) {
    return frames > (UINT32_MAX - MAX_HEADER_BYTES) / writer->port->bytes;
}

static Status begin_wav(Writer *writer) {
    if (!writer->seeks)
        return bad_command(
            "'%s' is a stream, and a WAV file begins with its length; write raw data",
            writer->path);
    Recording recording = recording_of(writer);
    Sound *sound = make_sound(&writer->state, writer->path);
    if (!sound || choose_rate(writer, recording.rate, &sound->info.samplerate))
        return STATUS_BAD_PROGRAM;
    sound->info.channels = (int)recording.channels * (1 + recording.is_complex);
    sound->info.format = (needs_rf64(writer, writer->frames) ? SF_FORMAT_RF64 : SF_FORMAT_WAV) |
                         subtype_of(recording.part);
    sound->file = sound->lib.sf_open_fd(dup(fileno(writer->stream)), SFM_WRITE, &sound->info, true);
    if (!sound->file)
        return bad_data("cannot write '%s': %s", writer->path, sound->lib.sf_strerror(NULL));
    // It holds the time of day.
    sound->lib.sf_command(sound->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    return STATUS_DONE;
}

static Status write_samples(Writer *writer, const void *samples, int64_t bytes) {
    Sound *sound = writer->state;
    return sound->lib.sf_write_raw(sound->file, samples, bytes) == bytes
               ? STATUS_DONE
               : cannot_write(writer->path);
}

static Status write_scaled(Writer *writer, const char *samples, int64_t bytes) {
    Sound *sound = writer->state;
    AiecElement part = element_facts[writer->port->element].part;
    int size = element_facts[part].bytes;
    double full_scale = writer->port->options.full_scale;
    double silence = level_silence(part);
    double gain = level_full_scale(part) / full_scale;
    int64_t most = BLOCK_BYTES - BLOCK_BYTES % (size * sound->info.channels);
    for (int64_t done = 0; done < bytes; done += most) {
        int64_t count = least(most, bytes - done);
        for (int64_t at = 0; at < count; at += size) {
            Number value = number_load(part, samples + done + at) - (silence ? full_scale : 0);
            level_store(part, (char *)sound->block + at, value * gain + silence);
        }
        if (write_samples(writer, sound->block, count))
            return STATUS_BAD_PROGRAM;
    }
    return STATUS_DONE;
}

static Status write_wav(Writer *writer, const void *frames, int64_t count) {
    Sound *sound = writer->state;
    if (writer->frames == UNKNOWN && needs_rf64(writer, writer->frames_written + count))
        return bad_data("'%s' passes 4 GB, which a WAV file can only if its length is known at the "
                        "start; give --iterations, or write raw data",
                        writer->path);
    int64_t bytes = count * writer->port->bytes;
    if (writer->port->options.full_scale)
        return write_scaled(writer, frames, bytes);
    sound->peak = raise_peak(sound->peak, element_facts[writer->port->element].part, frames, bytes);
    return level_check_output(writer, sound->peak, false) ? STATUS_BAD_PROGRAM
                                                          : write_samples(writer, frames, bytes);
}

static Status finish_wav(Writer *writer) {
    Sound *sound = writer->state;
    int failed = sound->lib.sf_close(sound->file);
    sound->file = NULL;
    return failed ? cannot_write(writer->path) : level_check_output(writer, sound->peak, true);
}

const Format format_wav = {".wav",
                           .refuses = refuses_wav,
                           .open = open_wav,
                           .read = read_wav,
                           .end = end_wav,
                           .begin = begin_wav,
                           .write = write_wav,
                           .finish = finish_wav,
                           .close = release_wav,
                           .release = release_wav};
