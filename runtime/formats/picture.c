#include "runtime/formats/picture.h"

#include <string.h>

const char *picture_refuses(const AppPort *port) {
    int rank = port->rank - picture_batch_axes(port);
    if ((rank != 2 && rank != 3) || picture_channels(port) > RGBA ||
        element_parts(port->element) == 2)
        return "a picture is [height, width] or [height, width, 1 to 4 channels] of real elements";
    return NULL;
}

Status picture_begin(Reader *reader, AiecElement sample, int64_t height, int64_t width,
                     const char *remark) {
    const AppPort *port = reader->port;
    reader->element = sample;
    reader->rank = port->rank == UNKNOWN ? 2 : port->rank;
    reader->dims[0] = reader->dims[1] = 1;
    memcpy(reader->dims + picture_batch_axes(port),
           (int64_t[]){height, width, picture_channels(port)}, 3 * sizeof(int64_t));
    if (port->rank == UNKNOWN)
        return STATUS_DONE;
    if (height != picture_height(port) || width != picture_width(port))
        return bad_data("'%s' is a picture of %lld x %lld%s, which is %s, but '%s' is %s; resize "
                        "it to %lld x %lld",
                        reader->path, (long long)width, (long long)height, remark,
                        array_text(sample, reader->rank, reader->dims).text, port->name,
                        port_type(port).text, (long long)picture_width(port),
                        (long long)picture_height(port));
    reader->bytes = port->count * element_facts[sample].bytes;
    reader->decoded = allocate(height * width * RGBA * element_facts[sample].bytes);
    return reader->decoded ? STATUS_DONE : STATUS_BAD_PROGRAM;
}

// Grey is ITU-R BT.601 luma, whose weights add up to 1, so grey stays as it is.
static inline void keep_channels(char *pixels, int64_t count, int channels, int sample_bytes) {
    for (int64_t i = 0; i < count; i++) {
        uint32_t samples[RGBA] = {0};
        for (int channel = 0; channel < RGBA; channel++)
            memcpy(&samples[channel], pixels + (i * RGBA + channel) * sample_bytes, sample_bytes);
        if (channels <= 2) {
            samples[0] =
                (samples[0] * 19595 + samples[1] * 38470 + samples[2] * 7471 + 32768) >> 16;
            samples[1] = samples[3];
        }
        for (int channel = 0; channel < channels; channel++)
            memcpy(pixels + (i * channels + channel) * sample_bytes, &samples[channel],
                   sample_bytes);
    }
}

void picture_finish(Reader *reader) {
    const AppPort *port = reader->port;
    int channels = picture_channels(port);
    bool deep = reader->element == AIEC_U16;
    if (channels != RGBA && deep)
        keep_channels(reader->decoded, port->count / channels, channels, 2);
    else if (channels != RGBA)
        keep_channels(reader->decoded, port->count / channels, channels, 1);
    // White is true.
    for (int64_t i = 0; port->element == AIEC_BOOL && !deep && i < reader->bytes; i++)
        if ((unsigned char)reader->decoded[i] == 255)
            reader->decoded[i] = 1;
}

Status picture_not_alone(const Reader *reader, const char *what) {
    return bad_data("'%s' %s, but a picture is one frame; save one alone, or give them all as .npy "
                    "or as raw video, as 'ffmpeg -f rawvideo' writes it",
                    reader->path, what);
}

static Status not_one_frame(const Writer *writer, const char *frames) {
    return bad_data("'%s' is a picture, which holds one frame, but the run has %s; write .npy or "
                    ".bin, or give --iterations 1",
                    writer->path, frames);
}

Status picture_check_frames(Writer *writer) {
    Phrase frames = {""};
    phrase_add(&frames, "%lld", (long long)writer->frames);
    return writer->frames == 1 || writer->frames == UNKNOWN ? STATUS_DONE
                                                            : not_one_frame(writer, frames.text);
}

Status picture_check_room(const Writer *writer, int64_t count) {
    return writer->frames_written + count > 1 ? not_one_frame(writer, "more") : STATUS_DONE;
}
