#include "driver/common/options.h"

#include <ctype.h>
#include <string.h>

typedef enum {
    OPTION_OUTPUT,
    OPTION_EMIT,
    OPTION_DEFINE,
    OPTION_SHAPE,
    OPTION_INCLUDE,
    OPTION_TOP,
    OPTION_DEVICE,
    OPTION_DMA,
    OPTION_OVERFLOW,
    OPTION_CPU,
    OPTION_TARGET,
    OPTION_LEVEL,
    OPTION_DEBUG,
    OPTION_WERROR,
    OPTION_DEPEND,
    OPTION_DEPFILE,
    OPTION_PHONY,
    OPTION_INTERFACE,
    OPTION_PROBE,
    OPTION_LEARN,
    OPTION_TO,
    OPTION_CHECK,
    OPTION_HELP,
    OPTION_VERSION,
} OptionKind;

static const struct {
    const char *name;
    const char *value; // what it takes, or NULL
    const char *help;
} option_table[] = {
    [OPTION_OUTPUT] = {"-o", "FILE", "where the result goes; - is standard output"},
    [OPTION_EMIT] = {"--emit", "KIND",
                     "write ir, opt-ir, schedule, trace, generics, llvm, asm, object or shared"},
    [OPTION_DEFINE] = {"-D", "NAME=VALUE", "set a const or a top generic, or define a C macro"},
    [OPTION_SHAPE] = {"--shape", "PORT=TYPE", "take the top graph's generics from such data"},
    [OPTION_INCLUDE] = {"-I", "DIR", "look for imports, C files and headers here too"},
    [OPTION_TOP] = {"--top", "GRAPH", "the graph that is the program (default: main)"},
    [OPTION_DEVICE] = {"--device", "NAME", "override the file's device"},
    [OPTION_DMA] = {"--dma", "MODE", "fused (default), or literal to run the array's schedule"},
    [OPTION_OVERFLOW] = {"--overflow", "MODE",
                         "wrap (default), or trap to stop where an integer wraps"},
    [OPTION_CPU] = {"--cpu", "NAME", "the CPU, as LLVM names it (default: this machine's)"},
    [OPTION_TARGET] = {"--target", "TRIPLE", "x86_64-linux-gnu or aarch64-linux-gnu"},
    [OPTION_LEVEL] = {"-O", "LEVEL", "how hard to optimise, -O0 to -O3 (default: -O2)"},
    [OPTION_DEBUG] = {"-g", NULL, "add debug information (best with -O0), and an app's source"},
    [OPTION_WERROR] = {"-Werror", NULL, "treat warnings as errors"},
    [OPTION_DEPEND] = {"-MD", NULL, "list the files that were read, for Make or Ninja"},
    [OPTION_DEPFILE] = {"-MF", "FILE", "where that list goes (default: the output, ending in .d)"},
    [OPTION_PHONY] = {"-MP", NULL, "add an empty rule for each, so that Make lets it be deleted"},
    [OPTION_INTERFACE] = {"--interface", "FILE", "also describe the ports, as JSON for bindings"},
    [OPTION_PROBE] = {"--probe", "NODE.PORT", "make that one more output of a library"},
    [OPTION_LEARN] = {"--learn-counts", NULL,
                      "run a Vitis project, and declare what its streams moved"},
    [OPTION_TO] = {"--to", "TOOLS", "with export: vitis or mlir-aie"},
    [OPTION_CHECK] = {"--check", NULL, "with fmt: change nothing, and fail if a file would change"},
    [OPTION_HELP] = {"--help", NULL, "show this"},
    [OPTION_VERSION] = {"--version", NULL, "show the version"},
};

static const struct {
    const char *name; // the word that selects it, or NULL
    const char *usage, *help;
} command_table[] = {
    [COMMAND_BUILD] = {NULL, "GRAPH.adf -o APP", "compile to a native executable"},
    [COMMAND_CHECK] = {"check", "check GRAPH.adf", "make every check, but no code"},
    [COMMAND_RUN] = {"run", "run GRAPH.adf NAME=VALUE...",
                     "compile, and run with the app's options"},
    [COMMAND_REPORT] = {"report", "report GRAPH.adf -o PAGE",
                        "draw the graph and its mapping, as HTML"},
    [COMMAND_IMPORT] = {"import", "import GRAPH.cpp -o FILE",
                        "write a Vitis project's graph in this language"},
    [COMMAND_EXPORT] = {"export", "export GRAPH.adf -o DIR",
                        "write a project for the tools of AMD that --to names"},
    [COMMAND_PROBE] = {"probe", "probe APP ARGS...", "what an app calls when it is given --probe"},
    [COMMAND_FORMAT] = {"fmt", "fmt [--check] FILE...", "rewrite sources in the one style"},
    [COMMAND_LSP] = {"lsp", "lsp", "serve an editor, by the Language Server Protocol"},
    [COMMAND_DEVICES] = {"devices", "devices", "list the tile arrays that a graph can map onto"},
};

static const char *const emit_names[] = {
    [EMIT_IR] = "ir",        [EMIT_OPTIMISED_IR] = "opt-ir", [EMIT_SCHEDULE] = "schedule",
    [EMIT_TRACE] = "trace",  [EMIT_GENERICS] = "generics",   [EMIT_LLVM] = "llvm",
    [EMIT_ASSEMBLY] = "asm", [EMIT_OBJECT] = "object",       [EMIT_SHARED] = "shared"};

void options_print_help(FILE *stream) {
    fputs("aiec compiles a graph of kernels, buffers and tilings to vector code.\n\nUsage:\n",
          stream);
    // The man page is made from this, and finds each description by the two blanks before it.
    for (int i = 0; i < COUNT_OF(command_table); i++)
        fprintf(stream, "  aiec %-28s  %s\n", command_table[i].usage, command_table[i].help);
    fputs("\nOptions:\n", stream);
    for (int i = 0; i < COUNT_OF(option_table); i++) {
        const char *name = option_table[i].name;
        fprintf(stream, "  %s %-*s %s\n", name, 17 - (int)strlen(name),
                option_table[i].value ? option_table[i].value : "", option_table[i].help);
    }
}

// -1 if the word is none of our options. `*value` is set if it holds one, as in -DN=1 or --top=g.
static int find_option(const char *word, const char **value) {
    if (!strcmp(word, "-h"))
        return OPTION_HELP;
    for (int i = 0; i < COUNT_OF(option_table); i++) {
        size_t length = strlen(option_table[i].name);
        if (strncmp(word, option_table[i].name, length))
            continue;
        bool is_long = word[1] == '-';
        if (word[length] && (!option_table[i].value || (is_long && word[length] != '=')))
            continue;
        *value = word[length] ? word + length + is_long : NULL;
        return i;
    }
    return -1;
}

static const char *set_emit(Arena *arena, Options *options, const char *kind) {
    for (int i = EMIT_IR; i < COUNT_OF(emit_names); i++)
        if (!strcmp(kind, emit_names[i])) {
            options->emit = (Emit)i;
            return NULL;
        }
    return arena_printf(
        arena,
        "--emit takes ir, opt-ir, schedule, trace, generics, llvm, asm, object or shared, not '%s'",
        kind);
}

// As with a C compiler, the last value of a name holds.
const char *options_add_define(Arena *arena, FrontendOptions *frontend, const char *text) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return arena_printf(arena, "-D takes NAME=VALUE, not '%s'", text);
    Define added = {arena_printf(arena, "%.*s", (int)(equals - text), text), equals + 1};
    vec_each (define, &frontend->defines)
        if (!strcmp(define->name, added.name)) {
            *define = added;
            return NULL;
        }
    vec_push(arena, &frontend->defines, added);
    return NULL;
}

static const char *apply_option(Arena *arena, Options *options, OptionKind kind,
                                const char *value) {
    switch (kind) {
    case OPTION_OUTPUT: options->output = value; break;
    case OPTION_EMIT: return set_emit(arena, options, value);
    case OPTION_DEFINE: return options_add_define(arena, &options->frontend, value);
    case OPTION_SHAPE: vec_push(arena, &options->shapes, value); break;
    case OPTION_INCLUDE: vec_push(arena, &options->frontend.include_folders, value); break;
    case OPTION_TOP: options->frontend.top = value; break;
    case OPTION_DEVICE: options->device = value; break;
    case OPTION_DMA:
        options->literal = !strcmp(value, "literal");
        if (!options->literal && strcmp(value, "fused") != 0)
            return arena_printf(arena, "--dma takes fused or literal, not '%s'", value);
        break;
    case OPTION_OVERFLOW:
        options->frontend.traps = !strcmp(value, "trap");
        if (!options->frontend.traps && strcmp(value, "wrap") != 0)
            return arena_printf(arena, "--overflow takes wrap or trap, not '%s'", value);
        break;
    case OPTION_CPU: options->cpu = value; break;
    case OPTION_TARGET: options->target = value; break;
    case OPTION_LEVEL:
        if (strlen(value) != 1 || !strchr("0123", value[0]))
            return arena_printf(arena, "-O takes a level from 0 to 3, not '%s'", value);
        options->level = value[0] - '0';
        break;
    case OPTION_DEBUG: options->debug = true; break;
    case OPTION_DEPEND: options->wants_depfile = true; break;
    case OPTION_DEPFILE: options->depfile = value; break;
    case OPTION_PHONY: options->phony_inputs = true; break;
    case OPTION_INTERFACE: options->interface = value; break;
    case OPTION_PROBE: vec_push(arena, &options->frontend.probes, value); break;
    case OPTION_WERROR: options->warnings_are_errors = true; break;
    case OPTION_LEARN: options->learns_counts = true; break;
    case OPTION_TO: options->export_target = value; break;
    case OPTION_CHECK: options->check_only = true; break;
    case OPTION_HELP: options->command = COMMAND_HELP; break;
    case OPTION_VERSION: options->command = COMMAND_VERSION; break;
    }
    return NULL;
}

// A lone `-` is standard input.
static bool is_option(const char *word) {
    return word[0] == '-' && word[1];
}

bool is_project_source(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (!strcasecmp(dot, ".cpp") || !strcasecmp(dot, ".cc") || !strcasecmp(dot, ".cxx"));
}

static bool has_source_extension(const char *word) {
    const char *dot = strrchr(word, '.');
    return dot && (!strcasecmp(dot, ".adf") || is_project_source(word));
}

// Only the app knows which of its options take a value, so the extension marks the source. A file
// without it must come before the app's words.
static void take_source_of_run(Options *options) {
    Words *words = &options->app_arguments;
    int at = 0;
    while (at < words->count && !has_source_extension(words->items[at]))
        at++;
    if (at == words->count) {
        if (!words->count || is_option(words->items[0]) || strchr(words->items[0], '='))
            return;
        at = 0;
    }
    options->source = words->items[at];
    for (words->count--; at < words->count; at++)
        words->items[at] = words->items[at + 1];
}

// What the word gives the app's option, or "".
static const char *app_option_value(const char *option, const char *before, const char *word) {
    size_t length = strlen(option);
    if (!strcmp(before, option))
        return word;
    return !strncmp(word, option, length) && word[length] == '=' ? word + length + 1 : "";
}

// The app reads these words too, and says what is wrong with one that has no file. To --expect a
// node's port is to probe it.
static void note_probes(Arena *arena, Options *options) {
    const char *before = "";
    vec_each (word, &options->app_arguments) {
        const char *value = app_option_value("--expect", before, *word);
        if (value[strcspn(value, ".=")] != '.')
            value = app_option_value("--probe", before, *word);
        int length = (int)strcspn(value, "=");
        if (length && value[length])
            vec_push(arena, &options->frontend.probes, arena_printf(arena, "%.*s", length, value));
        before = *word;
    }
}

static const char *take_app(Arena *arena, Options *options, int count, char **words) {
    if (!count || words[0][0] == '-')
        return "aiec probe needs an app, as in: aiec probe ./app --probe NODE.PORT=FILE";
    options->command = COMMAND_PROBE;
    options->app_name = words[0];
    for (int i = 1; i < count; i++)
        vec_push(arena, &options->app_arguments, words[i]);
    note_probes(arena, options);
    return NULL;
}

static bool emits_library(const Options *options) {
    return options->emit == EMIT_OBJECT || options->emit == EMIT_SHARED;
}

static const char *take_source(Arena *arena, Options *options, const Words *words) {
    vec_each (word, words) {
        if (is_option(*word))
            return arena_printf(arena, "unknown option '%s'; see aiec --help", *word);
        if (options->source && options->command == COMMAND_BUILD && !strpbrk(options->source, "./"))
            return arena_printf(arena, "unknown command '%s'; see aiec --help", options->source);
        if (options->source)
            return arena_printf(arena, "give one source file, not both '%s' and '%s'%s",
                                options->source, *word,
                                strchr(*word, '=') ? "; NAME=VALUE is for -D or aiec run" : "");
        options->source = *word;
    }
    return NULL;
}

// Text goes to standard output, and filters/blur.adf gives ./blur, ./blur.o, ./libblur.so or
// ./blur.html.
static const char *default_output(Arena *arena, const Options *options) {
    if (options->emit != EMIT_APP && !emits_library(options))
        return "-";
    const char *name = basename(options->source);
    const char *dot = strrchr(name, '.');
    int length = dot && dot != name ? (int)(dot - name) : (int)strlen(name);
    if (options->command == COMMAND_REPORT || options->command == COMMAND_IMPORT)
        return arena_printf(arena, "%.*s.%s", length, name,
                            options->command == COMMAND_REPORT ? "html" : "adf");
    if (options->emit == EMIT_APP)
        return name[length] ? arena_printf(arena, "%.*s", length, name) : "a.out";
    bool shared = options->emit == EMIT_SHARED;
    return arena_printf(arena, "%s%.*s.%s", shared ? "lib" : "", length, name, shared ? "so" : "o");
}

// Both libNAME.so and NAME.o come with NAME.h, and their functions begin with NAME.
static const char *name_library(Arena *arena, Options *options) {
    const char *file = basename(options->output);
    bool shared = options->emit == EMIT_SHARED;
    const char *name = shared && !strncmp(file, "lib", 3) ? file + 3 : file;
    int length = 0;
    while (isalpha((unsigned char)name[length]) || name[length] == '_' ||
           (length && isdigit((unsigned char)name[length])))
        length++;
    options->library = arena_printf(arena, "%.*s", length, name);
    options->header = arena_printf(arena, "%.*s%s.h", (int)(file - options->output),
                                   options->output, options->library);
    if (length && name[length] == '.' && strcmp(options->library, "aiec") &&
        strcmp(options->header, options->output))
        return NULL;
    return arena_printf(
        arena,
        "'%s' can't name a library; give -o %s, where NAME is a C identifier other than aiec",
        options->output, shared ? "libNAME.so" : "NAME.o");
}

// As with gcc, out/app and out/app.o both give out/app.d.
static const char *name_depfile(Arena *arena, Options *options) {
    if (!options->wants_depfile)
        return options->depfile || options->phony_inputs ? "-MF and -MP need -MD" : NULL;
    if (!options->output || !strcmp(options->output, "-"))
        return "-MD lists what an output file is made from, so it needs one, as in: "
               "aiec graph.adf -MD -o app";
    const char *name = basename(options->output);
    const char *dot = strrchr(name, '.');
    const char *end = dot && dot != name ? dot : name + strlen(name);
    if (!options->depfile)
        options->depfile =
            arena_printf(arena, "%.*s.d", (int)(end - options->output), options->output);
    return NULL;
}

// One that was given and asks for a file to be written, or NULL.
static const char *option_that_writes(const Options *options) {
    if (options->output)
        return "-o";
    if (options->emit != EMIT_APP)
        return "--emit";
    return options->interface ? "--interface" : NULL;
}

// Clients add --stdio, which is the only way that it serves, and --clientProcessId.
static const char *check_server_words(Arena *arena, const Options *options, const Words *words) {
    static const char process[] = "--clientProcessId=";
    vec_each (word, words)
        if (strcmp(*word, "--stdio") && strncmp(*word, process, strlen(process)))
            return arena_printf(arena, "aiec lsp takes -I, -D, --top and --device, not '%s'",
                                *word);
    return option_that_writes(options) ? "aiec lsp writes no file" : NULL;
}

static const char *take_files(Arena *arena, Options *options, const Words *words) {
    vec_each (word, words)
        if (is_option(*word))
            return arena_printf(arena, "unknown option '%s'; see aiec --help", *word);
    options->files = *words;
    return words->count ? NULL : "aiec fmt needs files, or - for standard input";
}

// The words that are not the compiler's are for the run that makes the golden data.
static const char *check_export(Arena *arena, Options *options, const Words *words) {
    options->app_arguments = *words;
    take_source_of_run(options);
    if (!options->source || !options->export_target || !options->output ||
        !strcmp(options->output, "-"))
        return "aiec export needs a graph, --to vitis or --to mlir-aie, and a folder, as in: "
               "aiec export graph.adf --to vitis -o DIR";
    if (is_project_source(options->source) || !strcmp(options->source, "-"))
        return "aiec export takes an .adf file; aiec import makes one of a Vitis project";
    const char *refused = options->emit != EMIT_APP         ? "--emit"
                          : options->interface              ? "--interface"
                          : options->wants_depfile          ? "-MD"
                          : options->frontend.traps         ? "--overflow=trap"
                          : options->target || options->cpu ? "--target or --cpu"
                                                            : NULL;
    return refused ? arena_printf(arena, "aiec export takes no %s", refused) : NULL;
}

// `other_option` is one that was given and is not --check, or NULL.
static const char *finish(Arena *arena, Options *options, Command command, const Words *others,
                          const char *other_option) {
    if (options->command == command && options->frontend.probes.count && !emits_library(options))
        return "--probe is an option of a run or of a library: give it to an app that was built "
               "with -g, after aiec run, or with --emit=shared or object";
    if (command == COMMAND_RUN) {
        options->app_arguments = *others;
        take_source_of_run(options);
        options->app_name = options->source;
        note_probes(arena, options);
        if (options->source && options->command == COMMAND_HELP) {
            options->command = COMMAND_RUN;
            vec_push(arena, &options->app_arguments, "--help");
        }
    }
    if (options->command != command)
        return NULL;
    if (command == COMMAND_FORMAT)
        return other_option
                   ? arena_printf(arena, "aiec fmt takes only --check, not %s", other_option)
                   : take_files(arena, options, others);
    if (options->check_only)
        return "--check is an option of aiec fmt; to check a graph, use: aiec check graph.adf";
    if (command == COMMAND_EXPORT)
        return check_export(arena, options, others);
    if (options->export_target)
        return "--to is an option of aiec export";
    if (command == COMMAND_PROBE)
        return "aiec probe takes none of the compiler's options";
    if (command == COMMAND_LSP)
        return check_server_words(arena, options, others);
    if (command == COMMAND_DEVICES)
        return others->count ? "aiec devices takes no arguments" : NULL;
    const char *problem = command == COMMAND_RUN ? NULL : take_source(arena, options, others);
    if (problem)
        return problem;
    if (!options->source)
        return "no source file; give one, as in: aiec graph.adf -o app";
    const char *extension = strrchr(options->source, '.');
    if (extension && !strcasecmp(extension, ".onnx"))
        return arena_printf(arena,
                            "'%s' is a model; write it as a graph first, with: python3 -m "
                            "aiec.onnx MODEL -o model.adf",
                            options->source);
    if (options->learns_counts && !is_project_source(options->source))
        return "--learn-counts is for the .cpp file of a Vitis project";
    if (command == COMMAND_IMPORT && !is_project_source(options->source))
        return "aiec import takes the .cpp file of a Vitis project that has its main()";
    bool writes_text = command == COMMAND_REPORT || command == COMMAND_IMPORT;
    if (writes_text && (options->emit != EMIT_APP || options->interface))
        return arena_printf(arena, "aiec %s writes only its %s, so it takes no %s",
                            command_table[command].name,
                            command == COMMAND_REPORT ? "page" : "graph",
                            options->interface ? "--interface" : "--emit");
    bool writes = command == COMMAND_BUILD || writes_text;
    if (!writes && option_that_writes(options))
        return arena_printf(arena, "aiec %s writes no file, so it takes no %s",
                            command_table[command].name, option_that_writes(options));
    if (writes && !options->output)
        options->output = default_output(arena, options);
    problem = name_depfile(arena, options);
    return !problem && emits_library(options) ? name_library(arena, options) : problem;
}

static Command find_command(const char *word) {
    for (int i = 0; i < COUNT_OF(command_table); i++)
        if (command_table[i].name && !strcmp(word, command_table[i].name))
            return (Command)i;
    return COMMAND_BUILD;
}

const char *options_parse(Arena *arena, int argc, char **argv, Options *options) {
    *options = (Options){.level = 2};
    if (argc > 1 && find_command(argv[1]) == COMMAND_PROBE)
        return take_app(arena, options, argc - 2, argv + 2);
    Command command = COMMAND_BUILD;
    Words others = {0};
    const char *other_option = NULL;
    bool is_project = false;
    for (int at = 1; at < argc; at++)
        is_project |= is_project_source(argv[at]) && !strchr(argv[at], '=');
    for (int at = 1; at < argc; at++) {
        const char *value = NULL;
        int kind = find_option(argv[at], &value);
        // In a run, --probe is the app's, and takes a file too.
        if (kind < 0 || (kind == OPTION_PROBE && command == COMMAND_RUN)) {
            if (command == COMMAND_BUILD && !others.count &&
                (command = find_command(argv[at])) != COMMAND_BUILD)
                options->command = options->command ? options->command : command;
            else
                vec_push(arena, &others, argv[at]);
            continue;
        }
        if (kind != OPTION_CHECK)
            other_option = option_table[kind].name;
        if (!value)
            value = option_table[kind].value && at + 1 < argc ? argv[++at] : "";
        if (option_table[kind].value && !*value)
            return arena_printf(arena, "%s needs a value: %s", option_table[kind].name,
                                option_table[kind].value);
        // As for a C compiler.
        if (kind == OPTION_DEFINE && is_project && !strchr(value, '='))
            value = arena_printf(arena, "%s=1", value);
        const char *problem = apply_option(arena, options, (OptionKind)kind, value);
        if (problem)
            return problem;
    }
    return finish(arena, options, command, &others, other_option);
}

static void add_option(Arena *arena, Words *words, OptionKind kind, const char *value) {
    if (!value)
        return;
    vec_push(arena, words, option_table[kind].name);
    if (option_table[kind].value)
        vec_push(arena, words, value);
}

Words options_that_shape_code(Arena *arena, const Options *options) {
    Words words = {0};
    vec_each (define, &options->frontend.defines)
        add_option(arena, &words, OPTION_DEFINE,
                   arena_printf(arena, "%s=%s", define->name, define->value));
    vec_each (folder, &options->frontend.include_folders)
        add_option(arena, &words, OPTION_INCLUDE, *folder);
    vec_each (shape, &options->shapes)
        add_option(arena, &words, OPTION_SHAPE, *shape);
    add_option(arena, &words, OPTION_TOP, options->frontend.top);
    add_option(arena, &words, OPTION_DEVICE, options->device);
    add_option(arena, &words, OPTION_DMA, options->literal ? "literal" : NULL);
    add_option(arena, &words, OPTION_OVERFLOW, options->frontend.traps ? "trap" : NULL);
    add_option(arena, &words, OPTION_CPU, options->cpu);
    add_option(arena, &words, OPTION_TARGET, options->target);
    add_option(arena, &words, OPTION_LEVEL, arena_printf(arena, "%d", options->level));
    add_option(arena, &words, OPTION_DEBUG, options->debug ? "" : NULL);
    return words;
}
