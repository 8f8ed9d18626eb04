// What the formats of pictures share: a picture is one frame, of [height, width] or
// [height, width, channels]. A model's port may have a batch of one in front.
#pragma once

#include "runtime/formats/format.h"

enum { RGBA = 4 };

// The axes in front of the height: one in [1, H, W, C], and two in [1, 1, H, W].
static inline int picture_batch_axes(const AppPort *port) {
    return port->rank != 4 || port->dims[0] != 1 ? 0
                                                 : 1 + (port->dims[1] == 1 && port->dims[3] > RGBA);
}

static inline int64_t picture_height(const AppPort *port) {
    return port->dims[picture_batch_axes(port)];
}

static inline int64_t picture_width(const AppPort *port) {
    return port->dims[picture_batch_axes(port) + 1];
}

static inline int picture_channels(const AppPort *port) {
    return port->rank - picture_batch_axes(port) == 3 ? (int)port->dims[port->rank - 1] : 1;
}

const char *picture_refuses(const AppPort *port);

// Checks the size, and only then makes room for RGBA pixels in `reader->decoded`. `remark` follows
// the size in a message. For a port of UNKNOWN rank it makes none, and nothing is to be decoded.
Status picture_begin(Reader *reader, AiecElement sample, int64_t height, int64_t width,
                     const char *remark);
// Turns those pixels into the port's channels.
void picture_finish(Reader *reader);

// Of a file that is animated, or holds several pictures in some other way.
Status picture_not_alone(const Reader *reader, const char *what);

// A format's `begin` and `finish`.
Status picture_check_frames(Writer *writer);
// Before `count` frames are written.
Status picture_check_room(const Writer *writer, int64_t count);
