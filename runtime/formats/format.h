// File formats. A format only decodes and encodes: input.c applies the rules for shapes and types
// to whatever it finds, and runtime/process/output.c keeps an output whole. To add one, write its
// Format and list it in format.c. A function that fails has said why.
#pragma once

#include "runtime/formats/port.h"
#include "runtime/process/output.h"

#include <stdio.h>

enum { MAX_FILE_AXES = 32, UNKNOWN = -1 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// How a recording lies in its port's frames. Zeros for any other file.
typedef struct {
    double rate; // samples a second in each channel
    double frames_per_second;
    int64_t channels;
    bool pair_axis; // the port is real, and its last axis is I and Q
} Pace;

// The scale on which an input's samples reach its port (level.h).
typedef struct {
    const char *port;
    double full_scale; // 0 if the file doesn't tell
    bool is_wav;
    bool converted; // the port has another type than the file
    // Of a WAV file: the greatest size of its samples so far, until that passes LEVEL_FAINT.
    const _Atomic double *faint_peak;
} Level;

typedef struct {
    char text[PATH_MAX + 1];
} Path;

typedef struct Reader Reader;

struct Reader {
    const AppPort *port;
    const Format *format;
    const char *path; // as messages show it
    Path source;      // the file that holds the elements
    FILE *stream;
    int descriptor; // of the stream
    bool is_file;   // so it never keeps us waiting
    // A format's `open` changes these where the file says more than raw data does.
    AiecElement element; // as stored
    int parts;           // of those that make one of the port's, if there is no shape to tell
    double zero;         // what is stored for 0
    double gain;         // if not 0, scales each value after `zero` is taken from it
    double silence;      // as the port holds it
    const char *unit;    // what messages count, if not bytes
    bool big_endian;
    int rank; // UNKNOWN if it has no shape
    int64_t dims[MAX_FILE_AXES];
    int64_t bytes; // of all the elements; UNKNOWN in a pipe
    // Either NULL, or all the elements, from malloc; then the format's `read` is not called.
    char *decoded;
    int64_t position; // the bytes given so far
    Pace pace;
    Level level;
    // If the caller gives this ring, a format sets the flag of each frame that it gives with TLAST.
    bool *last;
    int64_t last_capacity;
    void *state;      // the format's own
    Archive *archive; // if the reader listed the file's members itself
    // If this is set, raw_read() calls it instead of reading the descriptor.
    Status (*read_source)(Reader *reader, void *data, int64_t bytes, int64_t *got);
};

// A zeroed Writer is closed.
typedef struct {
    const AppPort *port;
    const Format *format;
    const char *path;
    FILE *stream;
    FILE *description; // the second file, of a format that has two
    bool seeks;
    int64_t frames;  // in all; may be UNKNOWN until `finish`
    bool frame_axis; // the shape begins with the frames, even if there is just one
    Pace pace;       // of the first input that has one
    Level level;     // of the input that the samples most likely come from
    int64_t frames_written;
    const bool *last; // for each frame of the present write, its TLAST; or NULL
    void *state;      // the format's own
} Writer;

// A step that a format does not need is NULL.
struct Format {
    const char *extensions; // with blanks between them
    bool absent;            // this app was built without it, and has no steps for it
    bool headerless;        // so a header that its data seems to have is a mistake
    bool finds_source;      // `open` calls reader_open() itself
    bool has_types;         // a file says what array it holds, whatever the port
    // NULL, or why a file like this can't hold the port.
    const char *(*refuses)(const AppPort *port);
    Status (*open)(Reader *reader);
    // As read(2): the next elements in C order, up to `bytes`, and fewer rather than wait.
    Status (*read)(Reader *reader, void *data, int64_t bytes, int64_t *got);
    // After the last element: fails if the file holds more than its header said.
    Status (*end)(Reader *reader);
    // Frees a reader's state, however the run ended.
    void (*close)(void *state);
    Status (*begin)(Writer *writer);
    Status (*write)(Writer *writer, const void *frames, int64_t count);
    Status (*finish)(Writer *writer);
    // The same for a writer's.
    void (*release)(void *state);
    // Of a file of named arrays (archive.h).
    Status (*list_members)(Archive *archive, const char *path, const char *source);
    Status (*open_member)(Reader *reader, const Archive *archive, int64_t index);
    void (*close_archive)(void *state);
};

extern const Format format_raw, format_npy, format_png, format_jpeg, format_wav, format_txt,
    format_csv, format_tsv, format_sigmf, format_cf32, format_cs16, format_cs8, format_cu8,
    format_npz, format_safetensors;

// By the extension, in any letter case; without a known one, `-`, a pipe or a device is raw.
// Otherwise NULL.
const Format *format_of(const char *path);
// By an extension without its dot, or NULL.
const Format *format_named(const char *name);
// ".npy .png .jpg"
Phrase format_extensions(void);

Path path_of(const char *text);
// The NAME of "model.npz:NAME", or NULL.
const char *member_of(const char *path);
// The file that holds the elements: `path` itself, unless that is a SigMF description or a member.
Path data_path(const char *path);
// The description of a SigMF pair.
Path description_path(const char *path);

// Opens the file that holds the elements, and finds its size if it has one.
Status reader_open(Reader *reader, Path source);

enum { FILES_PER_WRITER = 2 };

// Begins the writer's files, which the caller commits and closes. The caller has opened the first,
// at data_path(), and set all but the streams and `seeks`.
Status writer_open(Writer *writer, Output files[FILES_PER_WRITER]);
// Comes before its files are closed.
void writer_close(Writer *writer);

// The raw format's, for the others to build on. `read_fully` stops short only at the end.
Status raw_read(Reader *reader, void *data, int64_t bytes, int64_t *got);
Status raw_read_fully(Reader *reader, void *data, int64_t bytes, int64_t *got);
Status raw_write(Writer *writer, const void *frames, int64_t count);
// These say why, from errno.
Status cannot_read(const char *path);
Status cannot_write(const char *path);
