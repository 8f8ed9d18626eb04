#include "frontend/module.h"

#include "frontend/diagnose.h"
#include "frontend/kernel/outline.h"
#include "frontend/scope.h"
#include "frontend/target_internal.h"
#include "grammar/parse.h"

#include <ctype.h>
#include <dirent.h>
#include <string.h>

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *beside(Arena *arena, const char *file, const char *path) {
    return path[0] == '/'
               ? path
               : arena_printf(arena, "%.*s%s", (int)(base_name(file) - file), file, path);
}

const char *path_beside(Checker *c, Span span, const char *path) {
    return beside(c->arena, sources_locate(c->ir->diagnostics->sources, span.begin).source->path,
                  path);
}

// Two spellings of one file share a slot.
static void **module_slot(Checker *c, const char *path) {
    const char *first_path = sources_find(c->ir->diagnostics->sources, path);
    const char *key = first_path ? first_path : path;
    return map_slot(c->arena, &c->modules, key, strlen(key));
}

static const char *library_folder(const FrontendOptions *options) {
    return options->library_folder ? options->library_folder : "";
}

const char *frontend_find_import(Sources *sources, const FrontendOptions *options,
                                 const char *importer, const char *file, bool in_library) {
    Arena *arena = sources->arena;
    const char *path = in_library ? arena_printf(arena, "%s/%s", library_folder(options), file)
                                  : beside(arena, importer, file);
    for (int i = 0; !sources_find(sources, path); i++) {
        if (in_library || i == options->include_folders.count)
            return NULL;
        path = arena_printf(arena, "%s/%s", options->include_folders.items[i], file);
    }
    return path;
}

// `a.b` is the file "a/b.adf".
static const char *file_of_words(Checker *c, const Identifiers *words, int first) {
    Text text = {.arena = c->arena};
    for (int i = first; i < words->count; i++)
        text_printf(&text, "%s%s", words->items[i].name, i + 1 < words->count ? "/" : ".adf");
    return text_string(&text);
}

static void report_unknown_module(Checker *c, const Decl *decl) {
    Suggestion suggestion = {.wanted = vec_last(&decl->import.words).name};
    DIR *listing = opendir(library_folder(c->options));
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *extension = strstr(entry->d_name, ".adf");
        if (extension)
            suggest(&suggestion, name_intern(c->arena, &c->ir->names, entry->d_name,
                                             (size_t)(extension - entry->d_name)));
    }
    if (listing)
        closedir(listing);
    fail(c, decl->import.span, "the standard library has no module '%s'%s", suggestion.wanted,
         suggestion_text(c, &suggestion));
}

static const char *find_import(Checker *c, const Decl *decl) {
    const Identifiers *words = &decl->import.words;
    bool in_library = words->count > 1 && strcmp(words->items[0].name, "std") == 0;
    const char *file = words->count ? file_of_words(c, words, in_library) : decl->import.file;
    const char *path = frontend_find_import(c->ir->diagnostics->sources, c->options,
                                            c->scope->module->tree->source->path, file, in_library);
    if (!path && in_library)
        report_unknown_module(c, decl);
    else if (!path)
        fail(c, decl->import.span,
             "cannot find '%s' beside this file or in a folder given with -I; check the path",
             file);
    return path;
}

// Each elaboration of a program must find its files at the same spans.
static Source *read_once(Sources *sources, const char *path) {
    vec_each (file, &sources->files)
        if ((*file)->imported_at.end && !strcmp((*file)->path, path))
            return *file;
    return sources_read(sources, path);
}

static Module *load_import(Checker *c, const Decl *decl) {
    Span span = decl->import.span;
    const char *path = find_import(c, decl);
    if (!path)
        return NULL;
    Module *module = *module_slot(c, path);
    if (module && module->loading) {
        fail(c, span,
             "this import makes a cycle, since '%s' leads back to this file; move what both need "
             "into a third file",
             path);
        return NULL;
    }
    if (module)
        return module;
    Source *source = read_once(c->ir->diagnostics->sources, path);
    if (!source) {
        fail(c, span, "%s", sources_read_problem(c->ir->diagnostics->sources, path));
        return NULL;
    }
    source->imported_at = span;
    Use use;
    if (!enter_use(c, &use, span, source->path))
        return NULL;
    module = load_module(c, source);
    leave_use(c);
    return module;
}

// The name after `as`, or else the file's own. It is NULL if that is not a name.
static Identifier import_name(Checker *c, const Decl *decl) {
    if (decl->name.name)
        return decl->name;
    if (decl->import.words.count)
        return vec_last(&decl->import.words);
    const char *file = base_name(decl->import.file);
    size_t length = strcspn(file, ".");
    bool valid = length && !isdigit((unsigned char)file[0]);
    for (size_t i = 0; i < length; i++)
        valid &= isalnum((unsigned char)file[i]) || file[i] == '_';
    if (valid)
        return (Identifier){name_intern(c->arena, &c->ir->names, file, length), decl->import.span};
    fail(c, decl->import.span, "'%.*s' cannot be a name; add 'as NAME' to this import", (int)length,
         file);
    return (Identifier){0};
}

static void declare_import(Checker *c, const Decl *decl) {
    Identifier name = import_name(c, decl);
    Module *module = load_import(c, decl);
    if (name.name && module)
        declare(c, name, SYMBOL_MODULE)->module = module;
    else if (name.name)
        declare(c, name, SYMBOL_VALUE);
}

static void declare_top_level(Checker *c, const Decl *decl) {
    static const SymbolKind kinds[] = {[DECL_CONST] = SYMBOL_VALUE,
                                       [DECL_TILING] = SYMBOL_TILING,
                                       [DECL_FN] = SYMBOL_FUNCTION,
                                       [DECL_KERNEL] = SYMBOL_KERNEL,
                                       [DECL_GRAPH] = SYMBOL_GRAPH};
    if (decl->kind == DECL_IMPORT && !decl->broken) {
        declare_import(c, decl);
    } else if (decl->kind != DECL_DEVICE && decl->name.name) {
        // What is left of a kernel or a graph can still be checked. A function's returns can't.
        outline_declaration(c, decl);
        bool usable = !decl->broken || (decl->body && decl->kind != DECL_FN);
        Symbol *symbol = declare(c, decl->name, usable ? kinds[decl->kind] : SYMBOL_VALUE);
        symbol->decl = decl;
        if (decl->kind == DECL_CONST && !decl->broken)
            symbol->progress = PROGRESS_WAITING;
    }
}

static bool is_target_module(Checker *c, const char *path) {
    static const char FILE_NAME[] = "target.adf";
    if (strcmp(base_name(path), FILE_NAME) != 0)
        return false;
    Sources *sources = c->ir->diagnostics->sources;
    const char *found = sources_find(sources, path);
    const char *own = frontend_find_import(sources, c->options, path, FILE_NAME, true);
    return found && own && !strcmp(found, sources_find(sources, own));
}

// One that has drawn a message is parsed again, so that each elaboration has its own.
static const SyntaxTree *parse_once(Ir *ir, const Source *source) {
    const SyntaxTree *known = pointer_map_get(&ir->trees, source);
    if (known)
        return known;
    int messages = ir->diagnostics->list.count, errors = ir->diagnostics->error_count;
    SyntaxTree *tree = parse_file(source, &ir->names, ir->diagnostics);
    if (ir->diagnostics->list.count == messages && ir->diagnostics->error_count == errors)
        *pointer_map_slot(ir->arena, &ir->trees, source) = tree;
    return tree;
}

Module *load_module(Checker *c, const Source *source) {
    Module *module = arena_new(c->arena, Module);
    module->tree = parse_once(c->ir, source);
    module->scope =
        new_scope(c, is_target_module(c, source->path) ? declare_target_facts(c) : c->builtins);
    module->scope->module = module;
    module->scope->incomplete = module->tree->incomplete;
    module->loading = true;
    *module_slot(c, source->path) = module;
    Scope *outer = c->scope;
    c->scope = module->scope;
    vec_each (decl, &module->tree->declarations)
        declare_top_level(c, *decl);
    c->scope = outer;
    module->loading = false;
    return module;
}
