// PNG, through libpng. Samples pass as they are stored: gamma and colour profiles are ignored.
#include "runtime/formats/library.h"
#include "runtime/formats/picture.h"
#include "runtime/formats/signature.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(png_sig_cmp) X(png_create_info_struct) X(png_init_io) X(png_set_user_limits) X(png_set_swap) \
    X(png_create_read_struct) X(png_set_sig_bytes) X(png_read_info) X(png_get_image_height)        \
    X(png_get_image_width) X(png_get_bit_depth) X(png_set_expand) X(png_set_gray_to_rgb)           \
    X(png_set_add_alpha) X(png_set_interlace_handling) X(png_read_update_info)                     \
    X(png_get_rowbytes) X(png_read_row) X(png_read_end) X(png_destroy_read_struct)                 \
    X(png_create_write_struct) X(png_set_compression_level) X(png_set_filter) X(png_set_IHDR)      \
    X(png_write_info) X(png_write_row) X(png_write_end) X(png_destroy_write_struct)                \
    X(png_get_error_ptr) X(png_set_keep_unknown_chunks) X(png_get_unknown_chunks)
// clang-format on
DEFINE_LIBRARY(Libpng, load_libpng, PNG_SONAME, FUNCTIONS)

enum { MAGIC_BYTES = 8 };

typedef struct {
    Libpng lib;
    png_structp png;
    png_infop info;
    jmp_buf failed;
    Phrase error;
} PngCodec;

// For each number of channels.
static const int colour_types[RGBA + 1] = {0, PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                           PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};

static const char *refuses_png(const AppPort *port) {
    if (!picture_refuses(port) && port->role == AIEC_OUTPUT && port->element != AIEC_U8 &&
        port->element != AIEC_U16 && port->element != AIEC_BOOL)
        return "a PNG holds u8, u16 or bool";
    return picture_refuses(port);
}

// Only libpng can say where the codec is, so its table is needed first.
static void keep_error(png_structp png, const char *message) {
    Libpng lib;
    if (load_libpng(&lib, message))
        return;
    PngCodec *codec = lib.png_get_error_ptr(png);
    phrase_add(&codec->error, "%s", message);
    longjmp(codec->failed, 1);
}

// They are about chunks that we don't use.
static void ignore_warning(png_structp png, const char *message) {
    (void)png;
    (void)message;
}

static void read_rgba(const Libpng *lib, png_structp png, png_infop info, char *pixels) {
    lib->png_set_expand(png);
    lib->png_set_gray_to_rgb(png);
    lib->png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
    lib->png_set_swap(png);
    int passes = lib->png_set_interlace_handling(png);
    lib->png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < lib->png_get_image_height(png, info); y++)
            lib->png_read_row(png, (png_bytep)pixels + y * lib->png_get_rowbytes(png, info), NULL);
    lib->png_read_end(png, NULL);
}

// APNG's acTL chunk begins with the number of frames.
static bool is_animated(const Libpng *lib, png_structp png, png_infop info) {
    png_unknown_chunkp chunks;
    return lib->png_get_unknown_chunks(png, info, &chunks) && chunks->size >= 4 &&
           memcmp(chunks->data, "\0\0\0\1", 4) > 0;
}

static Status decode(Reader *reader, const Libpng *lib, png_structp png, png_infop info) {
    lib->png_init_io(png, reader->stream);
    lib->png_set_sig_bytes(png, MAGIC_BYTES);
    lib->png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    lib->png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep) "acTL", 1);
    lib->png_read_info(png, info);
    if (is_animated(lib, png, info))
        return picture_not_alone(reader, "is animated");
    if (picture_begin(reader, lib->png_get_bit_depth(png, info) == 16 ? AIEC_U16 : AIEC_U8,
                      lib->png_get_image_height(png, info), lib->png_get_image_width(png, info),
                      ""))
        return STATUS_BAD_PROGRAM;
    if (!reader->decoded)
        return STATUS_DONE;
    read_rgba(lib, png, info, reader->decoded);
    png_byte next[MAGIC_BYTES];
    if (fread(next, sizeof next, 1, reader->stream) && !lib->png_sig_cmp(next, 0, sizeof next))
        return picture_not_alone(reader, "holds several pictures");
    picture_finish(reader);
    return STATUS_DONE;
}

static Status decode_or_explain(Reader *reader, PngCodec *codec) {
    if (setjmp(codec->failed))
        return bad_data("'%s' is a damaged PNG: %s", reader->path,
                        feof(reader->stream) ? "it is cut short" : codec->error.text);
    codec->png =
        codec->lib.png_create_read_struct(PNG_LIBPNG_VER_STRING, codec, keep_error, ignore_warning);
    codec->info = codec->lib.png_create_info_struct(codec->png);
    return codec->info ? decode(reader, &codec->lib, codec->png, codec->info)
                       : bad_data("there is no memory to read '%s'", reader->path);
}

static Status open_png(Reader *reader) {
    PngCodec codec = {0};
    png_byte signature[MAGIC_BYTES] = {0};
    int64_t got;
    if (load_libpng(&codec.lib, reader->path) ||
        raw_read_fully(reader, signature, sizeof signature, &got))
        return STATUS_BAD_PROGRAM;
    if (codec.lib.png_sig_cmp(signature, 0, sizeof signature))
        return signature_mismatch(reader, "a PNG file");
    Status status = decode_or_explain(reader, &codec);
    codec.lib.png_destroy_read_struct(&codec.png, &codec.info, NULL);
    return status;
}

static void encode(const Writer *writer, const PngCodec *codec, const png_byte *pixels,
                   png_bytep row) {
    const AppPort *port = writer->port;
    const Libpng *lib = &codec->lib;
    png_structp png = codec->png;
    int64_t row_bytes = port->bytes / picture_height(port);
    lib->png_init_io(png, writer->stream);
    lib->png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // libpng's own choices would take far longer than most programs do.
    lib->png_set_compression_level(png, 2);
    lib->png_set_filter(png, 0, PNG_FILTER_UP);
    lib->png_set_IHDR(png, codec->info, picture_width(port), picture_height(port),
                      8 * element_facts[port->element].bytes, colour_types[picture_channels(port)],
                      PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    lib->png_write_info(png, codec->info);
    lib->png_set_swap(png);
    for (int64_t y = 0; y < picture_height(port); y++) {
        memcpy(row, pixels + y * row_bytes, row_bytes);
        for (int64_t i = 0; port->element == AIEC_BOOL && i < row_bytes; i++)
            row[i] *= 255;
        lib->png_write_row(png, row);
    }
    lib->png_write_end(png, NULL);
}

static Status encode_or_explain(const Writer *writer, PngCodec *codec, const png_byte *pixels,
                                png_bytep row) {
    if (setjmp(codec->failed))
        return cannot_write(writer->path);
    codec->png = codec->lib.png_create_write_struct(PNG_LIBPNG_VER_STRING, codec, keep_error,
                                                    ignore_warning);
    codec->info = codec->lib.png_create_info_struct(codec->png);
    if (!codec->info)
        return cannot_write(writer->path);
    encode(writer, codec, pixels, row);
    return STATUS_DONE;
}

static Status write_png(Writer *writer, const void *frames, int64_t count) {
    PngCodec codec = {0};
    if (picture_check_room(writer, count) || load_libpng(&codec.lib, writer->path))
        return STATUS_BAD_PROGRAM;
    png_bytep row = allocate(writer->port->bytes / picture_height(writer->port));
    Status status = row ? encode_or_explain(writer, &codec, frames, row) : STATUS_BAD_PROGRAM;
    codec.lib.png_destroy_write_struct(&codec.png, &codec.info);
    free(row);
    return status;
}

const Format format_png = {".png",
                           .refuses = refuses_png,
                           .open = open_png,
                           .begin = picture_check_frames,
                           .write = write_png,
                           .finish = picture_check_frames};
