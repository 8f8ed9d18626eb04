// .txt, .csv and .tsv. One reader takes them all, and finds the layout from the first lines.
#include "runtime/formats/text/text.h"

#include <stdlib.h>
#include <string.h>

static Status open_table(Reader *reader) {
    // Not `allocate`: most of it is never touched.
    TextReader *text = reader->state = calloc(1, sizeof *text);
    if (!text)
        return bad_data("there is no memory to read '%s'", reader->path);
    text->port = reader->port;
    text->part = element_facts[reader->port->element].part;
    text->lines.reader = reader;
    // An f64 would lose digits of a 64-bit integer.
    const ElementFacts *facts = &element_facts[text->part];
    bool widens =
        reader->port->options.is_reference && strchr("iu", facts->kind) && facts->bytes < 8;
    reader->element = text->stored = widens ? AIEC_F64 : text->part;
    reader->parts = element_parts(reader->port->element);
    reader->bytes = UNKNOWN;
    reader->unit = "value";
    return STATUS_DONE;
}

static Status open_plio(Reader *reader) {
    if (open_table(reader))
        return STATUS_BAD_PROGRAM;
    ((TextReader *)reader->state)->tabs_are_blanks = true;
    return STATUS_DONE;
}

static void close_text(void *state) {
    TextReader *text = state;
    lines_close(&text->lines);
    free(text);
}

// An empty row, DOS's end of file, or a comment. `#N/A` is a spreadsheet's missing value.
static bool holds_nothing(const Lines *lines) {
    const char *at = lines->text;
    const char *end = at + lines->length;
    while (at < end && (is_blank(*at) || *at == '"'))
        at++;
    if (at < end && *at == '#')
        return at + 1 == end || is_blank(at[1]);
    while (at < end && *at && strchr(" \t,;|\"\x1a", *at))
        at++;
    return at == end;
}

// Excel's `sep=;`.
static bool take_declared_separator(TextReader *text) {
    const Lines *lines = &text->lines;
    int quote = *lines->text == '"';
    if (lines->length < quote + 5 || strncasecmp(lines->text + quote, "sep=", 4))
        return false;
    text->cells.separator = lines->text[quote + 4];
    return text->separator_declared = true;
}

static Status take_line(TextReader *text) {
    Lines *lines = &text->lines;
    bool in_data = text->table.first_row || text->plio.count;
    bool whole = !lines->continued && !lines->unfinished;
    // As pandas and Python's csv write a missing value in a table of one column.
    if (in_data && whole && lines->length == 2 && !memcmp(lines->text, "\"\"", 2))
        return bad_line(lines, "expected a number, not an empty cell");
    if (whole && (holds_nothing(lines) || plio_take_mark(text) ||
                  (!in_data && take_declared_separator(text))))
        return STATUS_DONE;
    if (!in_data && !text->separator_declared && !lines->continued)
        text->cells.separator = cells_guess_separator(lines, text->tabs_are_blanks);
    if (cells_split(&text->cells, lines))
        return STATUS_BAD_PROGRAM;
    if (text->plio.count)
        return whole ? plio_take_row(text)
                     : bad_line(lines, "expected one beat, not so long a line");
    if (!in_data && plio_is_header(&text->cells))
        return plio_take_header(text) ? STATUS_BAD_PROGRAM : table_end_headings(text);
    return table_take_line(text);
}

static Status read_values(Reader *reader, void *data, int64_t bytes, int64_t *got) {
    TextReader *text = reader->state;
    for (*got = 0; *got < bytes;) {
        if (text->given_bytes < text->value_bytes) {
            int64_t held = text->value_bytes - text->given_bytes;
            int64_t taken = held < bytes - *got ? held : bytes - *got;
            memcpy((char *)data + *got, (char *)text->values + text->given_bytes, taken);
            *got += taken;
            text->given_bytes += (int)taken;
            if (taken == held && text->has_last && reader->last)
                reader->last[(reader->position + *got - 1) / text->port->bytes %
                             reader->last_capacity] = true;
            if (taken == held && --text->repeats)
                text->given_bytes = 0;
            continue;
        }
        if (lines_next(&text->lines, !*got || reader->is_file))
            return STATUS_BAD_PROGRAM;
        if (!text->lines.text)
            return *got || text->table.first_row || text->plio.count ? STATUS_DONE
                                                                     : table_end_headings(text);
        text->has_last &= !text->value_bytes;
        text->value_bytes = text->given_bytes = 0;
        text->repeats = 1;
        if (take_line(text))
            return STATUS_BAD_PROGRAM;
    }
    return STATUS_DONE;
}

static Status read_text(Reader *reader, void *data, int64_t bytes, int64_t *got) {
    return read_values(reader, data, bytes, got) ? STATUS_BAD_PROGRAM
                                                 : text_check_bits(reader->state);
}

#define TEXT_STEPS                                                                                 \
    .read = read_text, .write = text_write, .finish = text_finish, .close = close_text,            \
    .release = free

const Format format_txt = {".txt", .open = open_plio, .begin = text_begin_plio, TEXT_STEPS};
const Format format_csv = {".csv", .open = open_table, .begin = text_begin_plio_csv, TEXT_STEPS};
const Format format_tsv = {".tsv", .open = open_table, .begin = text_begin_table, TEXT_STEPS};
