#include "runtime/formats/signature.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *pattern; // `?` is any byte, and `#` a digit
    int64_t length;
    const char *kind;
    const char *format; // that reads it, or NULL
} Signature;

#define PATTERN(text) .pattern = text, sizeof(text) - 1

// Each is long enough that samples don't begin so by chance.
static const Signature signatures[] = {
    {PATTERN("\x93NUMPY"), "a NumPy file", "npy"},
    {PATTERN("RIF?????WAVE"), "a WAV file", "wav"},
    {PATTERN("??64????WAVE"), "a WAV file", "wav"},
    {PATTERN("\x89PNG\r\n\x1a\n"), "a PNG file", "png"},
    {PATTERN("\xff\xd8\xff\xe0??JF"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xe0??AVI1"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xe1??Exif"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xe1??http"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xe2??ICC_"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xee??Adobe"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xdb\0"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xc0\0"), "a JPEG file", "jpg"},
    {PATTERN("\xff\xd8\xff\xfe\0"), "a JPEG file", "jpg"},
    {PATTERN("CMD, D"), "PLIO CSV", "csv"},
    {PATTERN("CMD,D"), "PLIO CSV", "csv"},
    {PATTERN("FORM????AIF"), "an AIFF file"},
    {PATTERN(".snd\0\0"), "an AU file"},
    {PATTERN("caff\0\1"), "a CAF file"},
    {PATTERN("riff\x2e\x91\xcf\x11"), "a Wave64 file"},
    {PATTERN("fLaC?\0\0\x22"), "a FLAC file"},
    {PATTERN("OggS\0\2"), "an Ogg file"},
    {PATTERN("ID3\3\0"), "an MP3 file"},
    {PATTERN("ID3\4\0"), "an MP3 file"},
    {PATTERN("GIF8#a"), "a GIF file"},
    {PATTERN("BM????\0\0\0\0??\0\0?\0\0\0"), "a BMP file"},
    {PATTERN("II*\0\x08\0\0\0"), "a TIFF file"},
    {PATTERN("MM\0*\0\0\0\x08"), "a TIFF file"},
    {PATTERN("P#\n# #"), "a Netpbm file"},
    {PATTERN("P#\n## #"), "a Netpbm file"},
    {PATTERN("P#\n### #"), "a Netpbm file"},
    {PATTERN("P#\n#### #"), "a Netpbm file"},
    {PATTERN("RIFF????WEBP"), "a WebP file"},
    {PATTERN("RIFF????AVI "), "an AVI file"},
    {PATTERN("YUV4MPEG2 "), "a Y4M file"},
    {PATTERN("\0\0\0?ftyp"), "an MP4 file"},
    {PATTERN("\x1a\x45\xdf\xa3?\x42\x86"), "a Matroska file"},
    {PATTERN("\x89HDF\r\n\x1a\n"), "an HDF5 file"},
    {PATTERN("MATLAB #.#"), "a MATLAB file"},
    {PATTERN("PK\3\4?\0"), "a ZIP or .npz file"},
    {PATTERN("\x1f\x8b\x08?????\0\3"), "a gzip file"},
    {PATTERN("\x1f\x8b\x08?????\2\xff"), "a gzip file"},
    {PATTERN("BZh#1AY&SY"), "a bzip2 file"},
    {PATTERN("\3757zXZ\0"), "an xz file"},
    {0},
};

static bool matches(const Signature *signature, const char *start, int64_t count) {
    for (int64_t i = 0; i < signature->length; i++) {
        char wanted = signature->pattern[i];
        if (i >= count || (wanted == '#' ? !isdigit((unsigned char)start[i])
                                         : wanted != '?' && wanted != start[i]))
            return false;
    }
    return true;
}

// Lines of numbers. A port of bytes may be meant for text, and 16-bit samples that barely move may
// look like it, as 2609 is "1\n".
static bool is_text(const AppPort *port, const char *start, int64_t count) {
    enum { LEAST_BYTES = 8 };
    bool digit = false;
    bool line = false;
    bool high_bytes_differ = false;
    for (int64_t i = 0; i < count; i++) {
        if (!start[i] || !strchr("0123456789+-.eE,; \t\r\n", start[i]))
            return false;
        digit |= isdigit((unsigned char)start[i]) != 0;
        line |= start[i] == '\n';
        high_bytes_differ |= i % 2 && start[i] != start[1];
    }
    int bytes = element_facts[element_facts[port->element].part].bytes;
    return count >= LEAST_BYTES && digit && line && bytes > 1 && (bytes > 2 || high_bytes_differ);
}

static const Signature *find_signature(const char *start, int64_t count) {
    const Signature *found = signatures;
    while (found->pattern && !matches(found, start, count))
        found++;
    return found;
}

Status signature_mismatch(const Reader *reader, const char *what) {
    char start[SIGNATURE_BYTES];
    const Signature *found =
        find_signature(start, pread(reader->descriptor, start, sizeof start, 0));
    Phrase instead = {""};
    if (found->pattern)
        phrase_add(&instead,
                   found->format ? "; it begins like %s, so name it .%s"
                                 : "; it begins like %s, so convert it first",
                   found->kind, found->format);
    return bad_data("'%s' is not %s, whatever its name says%s", reader->path, what, instead.text);
}

Status signature_check(const Reader *reader, const char *start, int64_t count) {
    static const Signature text = {.kind = "text", .format = "txt"};
    const Signature *found = find_signature(start, count);
    if (!found->pattern && !is_text(reader->port, start, count))
        return STATUS_DONE;
    found = found->pattern ? found : &text;
    const char *name = reader->port->name;
    const char *extension = strrchr(reader->path, '.');
    Phrase fix = {""};
    phrase_add(&fix, found->format ? "give --format %s=%s to read it as that" : "convert it first",
               name, found->format);
    return bad_data("'%s' is taken for raw data, but it begins like %s, not like "
                    "samples; %s, or give --format %s=%s if it is raw",
                    reader->path, found->kind, fix.text, name,
                    extension && format_named(extension + 1) ? extension + 1 : "bin");
}
