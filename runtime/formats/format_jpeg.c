// JPEG, through libjpeg. A picture is read the way up that viewers show it, which libexif tells.
#include "runtime/core/integer.h"
#include "runtime/formats/library.h"
#include "runtime/formats/picture.h"
#include "runtime/formats/signature.h"

#include <jpeglib.h>

#include <jerror.h>
#include <libexif/exif-data.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define JPEG_FUNCTIONS(X)                                                                          \
    X(jpeg_std_error) X(jpeg_destroy) X(jpeg_CreateDecompress) X(jpeg_mem_src)                     \
    X(jpeg_save_markers) X(jpeg_read_header) X(jpeg_start_decompress) X(jpeg_read_scanlines)       \
    X(jpeg_finish_decompress) X(jpeg_CreateCompress) X(jpeg_stdio_dest) X(jpeg_set_defaults)       \
    X(jpeg_set_quality) X(jpeg_start_compress) X(jpeg_write_scanlines) X(jpeg_finish_compress) \
    X(jpeg_abort)
#define EXIF_FUNCTIONS(X)                                                                          \
    X(exif_data_new_from_data) X(exif_content_get_entry) X(exif_data_get_byte_order)               \
    X(exif_get_short) X(exif_data_unref)
// clang-format on
DEFINE_LIBRARY(Libjpeg, load_libjpeg, JPEG_SONAME, JPEG_FUNCTIONS)
DEFINE_LIBRARY(Libexif, load_libexif, EXIF_SONAME, EXIF_FUNCTIONS)

enum {
    QUALITY = 95,
    EXIF_MARKER = JPEG_APP0 + 1,
    MPF_MARKER = JPEG_APP0 + 2,
    MAX_MARKER_BYTES = 0xffff,
    // An input is read whole, up to this much for each pixel and this much more.
    MAX_PIXEL_BYTES = 16,
    MAX_METADATA_BYTES = 64 << 20,
};

#define START_OF_IMAGE "\xff\xd8\xff"

typedef struct {
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct in;
        struct jpeg_compress_struct out;
    };
    struct jpeg_error_mgr errors;
    jmp_buf failed;
    Libjpeg lib;
    JOCTET *file; // an input
    int64_t file_bytes;
} JpegCodec;

// From stored to shown: rows become columns first, and then either axis may run backwards.
typedef struct {
    bool transposed, right_to_left, bottom_to_top;
} Orientation;

// By the value of EXIF's tag.
static const Orientation orientations[] = {
    [2] = {0, 1, 0}, [3] = {0, 1, 1}, [4] = {0, 0, 1}, [5] = {1, 0, 0},
    [6] = {1, 1, 0}, [7] = {1, 1, 1}, [8] = {1, 0, 1},
};

static const char *refuses_jpeg(const AppPort *port) {
    if (picture_refuses(port) || port->role != AIEC_OUTPUT)
        return picture_refuses(port);
    if (picture_height(port) > JPEG_MAX_DIMENSION || picture_width(port) > JPEG_MAX_DIMENSION)
        return "a side of a JPEG is at most 65500 pixels";
    return port->element == AIEC_U8 || port->element == AIEC_BOOL ? NULL
                                                                  : "a JPEG holds u8 or bool";
}

static void fail(j_common_ptr common) {
    longjmp(((JpegCodec *)common)->failed, 1);
}

// Bytes that a scan leaves over may be a camera's filler. Or damage made the scan end early, and
// then they are compressed data, which is neither uniform nor text.
static bool is_filler(const JOCTET *bytes, int count) {
    bool uniform = true;
    bool ascii = true;
    for (int i = 0; i < count; i++) {
        uniform &= bytes[i] == bytes[0];
        ascii &= bytes[i] < 0x80;
    }
    return (uniform && (!bytes[0] || count >= 4)) || (ascii && count >= 8);
}

static bool leaves_pixels_whole(const JpegCodec *codec) {
    int code = codec->errors.msg_code;
    if (code != JWRN_EXTRANEOUS_DATA)
        return code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    const JOCTET *marker = codec->in.src->next_input_byte;
    int count = codec->errors.msg_parm.i[0];
    return !codec->in.input_scan_number ||
           (count <= marker - codec->file && is_filler(marker - count, count));
}

// libjpeg only warns of missing or corrupt data, and makes up pixels.
static void fail_on_warning(j_common_ptr common, int level) {
    if (level < 0 && !leaves_pixels_whole((JpegCodec *)common))
        fail(common);
}

static Status open_codec(JpegCodec *codec, const char *path) {
    if (load_libjpeg(&codec->lib, path))
        return STATUS_BAD_PROGRAM;
    codec->common.err = codec->lib.jpeg_std_error(&codec->errors);
    codec->errors.error_exit = fail;
    codec->errors.emit_message = fail_on_warning;
    return STATUS_DONE;
}

// Freed with the codec.
static JSAMPROW make_row(JpegCodec *codec, JDIMENSION width) {
    return *codec->common.mem->alloc_sarray(&codec->common, JPOOL_IMAGE, width * RGBA, 1);
}

// The marker whose data begins with the name, or NULL.
static jpeg_saved_marker_ptr find_marker(const JpegCodec *codec, const char *name) {
    jpeg_saved_marker_ptr marker = codec->in.marker_list;
    size_t bytes = strlen(name) + 1;
    while (marker && (marker->data_length < bytes || memcmp(marker->data, name, bytes)))
        marker = marker->next;
    return marker;
}

static Status find_orientation(const char *path, jpeg_saved_marker_ptr marker, Orientation *found) {
    if (!marker)
        return STATUS_DONE;
    Libexif lib;
    if (load_libexif(&lib, path))
        return STATUS_BAD_PROGRAM;
    ExifData *exif = lib.exif_data_new_from_data(marker->data, marker->data_length);
    if (!exif)
        return bad_data("there is no memory to read '%s'", path);
    ExifEntry *entry = lib.exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)) {
        size_t value = lib.exif_get_short(entry->data, lib.exif_data_get_byte_order(exif));
        if (value < sizeof orientations / sizeof *orientations)
            *found = orientations[value];
    }
    lib.exif_data_unref(exif);
    return STATUS_DONE;
}

static void place_row(Reader *reader, const struct jpeg_decompress_struct *in, Orientation turn,
                      const JSAMPLE *row) {
    int64_t height = picture_height(reader->port);
    int64_t width = picture_width(reader->port);
    int64_t across = turn.right_to_left ? -1 : 1;
    int64_t down = turn.bottom_to_top ? -width : width;
    int64_t at = turn.right_to_left * (width - 1) + turn.bottom_to_top * (height - 1) * width +
                 (in->output_scanline - 1) * (turn.transposed ? across : down);
    // Adobe's programs store how much light an ink leaves, and others how much ink there is.
    int ink = in->saw_Adobe_marker ? 0 : 255;
    for (JDIMENSION x = 0; x < in->output_width; x++, at += turn.transposed ? down : across) {
        const JSAMPLE *stored = row + x * in->output_components;
        JSAMPLE pixel[RGBA] = {stored[0], stored[1], stored[2], 255};
        for (int i = 0; in->out_color_space == JCS_CMYK && i < 3; i++)
            pixel[i] = ((stored[i] ^ ink) * (stored[3] ^ ink) + 127) / 255;
        memcpy(reader->decoded + at * RGBA, pixel, RGBA);
    }
}

// Whether a picture of this size begins here. Its header takes the place of the first's.
static bool is_twin(JpegCodec *codec, const JOCTET *at, JDIMENSION width, JDIMENSION height) {
    if (setjmp(codec->failed))
        return false;
    codec->lib.jpeg_abort(&codec->common);
    codec->lib.jpeg_mem_src(&codec->in, at, codec->file + codec->file_bytes - at);
    codec->lib.jpeg_read_header(&codec->in, TRUE);
    return codec->in.image_width == width && codec->in.image_height == height;
}

static bool has_gain_map(const JpegCodec *codec) {
    static const char *const names[] = {"hdrgm", "HDRGainMap", "urn:iso:std:iso:ts:21496", NULL};
    for (const char *const *name = names; *name; name++)
        if (memmem(codec->file, codec->file_bytes, *name, strlen(*name)))
            return true;
    return false;
}

// Motion JPEG is one picture straight after another. An MPO file announces its others, but so does
// a photograph that only carries a preview, or the gain map of an HDR display.
static bool has_second_frame(JpegCodec *codec, bool announced) {
    const JOCTET *at = codec->in.src->next_input_byte;
    const JOCTET *end = codec->file + codec->file_bytes;
    JDIMENSION width = codec->in.image_width;
    JDIMENSION height = codec->in.image_height;
    while (at < end && !*at)
        at++;
    if (has_gain_map(codec))
        return false;
    if (!announced)
        return end - at >= 3 && !memcmp(at, START_OF_IMAGE, 3);
    for (; (at = memmem(at, end - at, START_OF_IMAGE, 3)); at++)
        if (is_twin(codec, at, width, height))
            return true;
    return false;
}

static Status decode(Reader *reader, JpegCodec *codec) {
    const Libjpeg *lib = &codec->lib;
    struct jpeg_decompress_struct *in = &codec->in;
    lib->jpeg_CreateDecompress(in, JPEG_LIB_VERSION, sizeof *in);
    lib->jpeg_mem_src(in, codec->file, codec->file_bytes);
    lib->jpeg_save_markers(in, EXIF_MARKER, MAX_MARKER_BYTES);
    lib->jpeg_save_markers(in, MPF_MARKER, sizeof "MPF");
    lib->jpeg_read_header(in, TRUE);
    bool has_others = find_marker(codec, "MPF");
    Orientation turn = {0};
    if (find_orientation(reader->path, find_marker(codec, "Exif"), &turn) ||
        picture_begin(reader, AIEC_U8, turn.transposed ? in->image_width : in->image_height,
                      turn.transposed ? in->image_height : in->image_width,
                      turn.transposed ? " (turned as its EXIF orientation says)" : ""))
        return STATUS_BAD_PROGRAM;
    if (!reader->decoded)
        return STATUS_DONE;
    if (in->out_color_space != JCS_CMYK)
        in->out_color_space = JCS_RGB;
    lib->jpeg_start_decompress(in);
    JSAMPROW row = make_row(codec, in->output_width);
    while (in->output_scanline < in->output_height) {
        lib->jpeg_read_scanlines(in, &row, 1);
        place_row(reader, in, turn, row);
    }
    lib->jpeg_finish_decompress(in);
    if (has_second_frame(codec, has_others))
        return picture_not_alone(reader, "holds several pictures");
    picture_finish(reader);
    return STATUS_DONE;
}

static Status decode_or_explain(Reader *reader, JpegCodec *codec) {
    if (!setjmp(codec->failed))
        return decode(reader, codec);
    int code = codec->errors.msg_code;
    if (code == JERR_NO_SOI || code == JERR_INPUT_EMPTY)
        return signature_mismatch(reader, "a JPEG file");
    char why[JMSG_LENGTH_MAX];
    codec->errors.format_message(&codec->common, why);
    return bad_data("'%s' is a damaged JPEG: %s", reader->path,
                    code == JWRN_JPEG_EOF ? "it is cut short" : why);
}

static Status open_jpeg(Reader *reader) {
    JpegCodec codec = {0};
    if (open_codec(&codec, reader->path))
        return STATUS_BAD_PROGRAM;
    const AppPort *port = reader->port;
    int64_t pixels = port->rank == UNKNOWN ? 0 : picture_height(port) * picture_width(port);
    int64_t room = MAX_METADATA_BYTES + MAX_PIXEL_BYTES * pixels;
    room = reader->bytes == UNKNOWN ? room : least(room, reader->bytes);
    codec.file = allocate_untouched(room);
    Status status = codec.file ? raw_read_fully(reader, codec.file, room, &codec.file_bytes)
                               : STATUS_BAD_PROGRAM;
    if (!status)
        status = decode_or_explain(reader, &codec);
    codec.lib.jpeg_destroy(&codec.common);
    free(codec.file);
    return status;
}

static void encode(const Writer *writer, JpegCodec *codec, const JSAMPLE *pixel) {
    const AppPort *port = writer->port;
    const Libjpeg *lib = &codec->lib;
    struct jpeg_compress_struct *out = &codec->out;
    int channels = picture_channels(port);
    lib->jpeg_CreateCompress(out, JPEG_LIB_VERSION, sizeof *out);
    lib->jpeg_stdio_dest(out, writer->stream);
    out->image_height = picture_height(port);
    out->image_width = picture_width(port);
    out->input_components = channels <= 2 ? 1 : 3;
    out->in_color_space = channels <= 2 ? JCS_GRAYSCALE : JCS_RGB;
    lib->jpeg_set_defaults(out);
    lib->jpeg_set_quality(out, QUALITY, TRUE);
    // Colour keeps its full resolution.
    out->comp_info[0].h_samp_factor = out->comp_info[0].v_samp_factor = 1;
    lib->jpeg_start_compress(out, TRUE);
    JSAMPROW row = make_row(codec, out->image_width);
    int scale = port->element == AIEC_BOOL ? 255 : 1;
    while (out->next_scanline < out->image_height) {
        for (JDIMENSION x = 0; x < out->image_width; x++, pixel += channels)
            for (int i = 0; i < out->input_components; i++)
                row[x * out->input_components + i] = pixel[i] * scale;
        lib->jpeg_write_scanlines(out, &row, 1);
    }
    lib->jpeg_finish_compress(out);
}

static Status encode_or_explain(const Writer *writer, JpegCodec *codec, const JSAMPLE *pixels) {
    if (setjmp(codec->failed))
        return cannot_write(writer->path);
    encode(writer, codec, pixels);
    return STATUS_DONE;
}

static Status write_jpeg(Writer *writer, const void *frames, int64_t count) {
    JpegCodec codec = {0};
    if (picture_check_room(writer, count) || open_codec(&codec, writer->path))
        return STATUS_BAD_PROGRAM;
    Status status = encode_or_explain(writer, &codec, frames);
    codec.lib.jpeg_destroy(&codec.common);
    return status;
}

const Format format_jpeg = {".jpg .jpeg",        .refuses = refuses_jpeg,
                            .open = open_jpeg,   .begin = picture_check_frames,
                            .write = write_jpeg, .finish = picture_check_frames};
