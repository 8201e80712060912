/* Each array has a row for each frame, in eV and Å. type.raw gives each atom's index in type_map.raw. In a
 * system of mixed types, real_atom_types does so frame by frame, and -1 marks padding. */
#include "data/containers/deepmd.h"

#include <dirent.h>
#include <math.h>
#include <unistd.h>

#include "atoms/neighbours.h"
#include "data/convert.h"
#include "data/dft/steps.h"
#include "data/meter.h"
#include "data/npz/npy.h"
#include "data/placeholders.h"
#include "data/xyz/lines.h"

enum { MAX_TYPES = 1024 };

typedef enum { POSITIONS, BOX, ENERGY, FORCES, VIRIAL, TYPES, ARRAY_COUNT } array_kind;
static const char *const array_names[ARRAY_COUNT] = {"coord", "box",    "energy",
                                                     "force", "virial", "real_atom_types"};

typedef struct {
    const char *path; /* or NULL if it is absent or not wanted */
    size_t width;
    double *row;
    ls_npy npy;
    ls_lines *lines; /* if it is text */
} array;

typedef struct {
    const char *folder;
    const ls_read_options *options;
    ls_reading *reading;
    ls_pool pool;
    uint8_t elements[MAX_TYPES]; /* 0 for a name that is none */
    double *types;               /* [atom_count] */
    size_t type_count, atom_count, atom_capacity;
    bool is_periodic;
    array arrays[ARRAY_COUNT];
    ls_next_frame frame;
} reader;

/* FOLDER/NAME followed by `ending`, or by that and a compression's, or NULL if there is no such file. */
static const char *find(ls_pool *pool, const char *folder, const char *name, const char *ending) {
    static const char *const compressions[] = {"", ".gz", ".bz2", ".xz", ".zst"};
    for (size_t k = 0; k < LS_COUNT(compressions); k++) {
        const char *path = ls_pool_format(pool, "%s/%s%s%s", folder, name, ending, compressions[k]);
        if (path && access(path, F_OK) == 0) return path;
    }
    return NULL;
}

bool ls_is_deepmd(const char *folder) {
    ls_pool pool = {0};
    const bool is_system = find(&pool, folder, "type", ".raw") != NULL;
    ls_pool_release(&pool);
    return is_system;
}

static int is_set(const struct dirent *entry) {
    return ls_starts_with(entry->d_name, "set.");
}

/* A shorter name comes first, so that set.9 comes before set.10. */
static int by_number(const struct dirent **a, const struct dirent **b) {
    const size_t length_a = strlen((*a)->d_name), length_b = strlen((*b)->d_name);
    return length_a != length_b ? (length_a > length_b ? 1 : -1) : strcmp((*a)->d_name, (*b)->d_name);
}

/* Visits each set.* folder, with the ending .npy. If there is none, it visits the system's own folder,
 * with the ending .raw. */
static ls_status each_part(const char *folder, ls_status (*visit)(void *, const char *, const char *),
                           void *context) {
    struct dirent **sets = NULL;
    const int count = scandir(folder, &sets, is_set, by_number);
    ls_status status = count > 0 ? LS_OK : visit(context, folder, ".raw");
    for (int k = 0; k < count; k++) {
        ls_text part = {0};
        ls_text_printf(&part, "%s/%s", folder, sets[k]->d_name);
        if (status == LS_OK) status = visit(context, ls_text_string(&part), ".npy");
        ls_text_release(&part);
        free(sets[k]);
    }
    free(sets);
    return status;
}

static void list_file(ls_text *paths, const char *folder, const char *name, const char *ending) {
    ls_pool pool = {0};
    const char *path = find(&pool, folder, name, ending);
    if (path) ls_text_append(paths, path, strlen(path) + 1);
    ls_pool_release(&pool);
}

static ls_status list_part(void *paths, const char *part, const char *ending) {
    for (array_kind kind = 0; kind < ARRAY_COUNT; kind++)
        list_file(paths, part, array_names[kind], ending);
    return LS_OK;
}

void ls_deepmd_list_sources(const char *folder, ls_text *paths) {
    list_file(paths, folder, "type", ".raw");
    list_file(paths, folder, "type_map", ".raw");
    list_file(paths, folder, "nopbc", "");
    each_part(folder, list_part, paths);
}

/* Gives the next line that has any words and is no comment. After the last, line->at is NULL. */
static ls_status next_words(ls_lines *lines, ls_span *line) {
    do {
        LS_CHECK(ls_lines_next(lines, line));
        if (!line->at) return LS_OK;
        ls_span_skip_byte_order_mark(line);
        *line = ls_span_trim(*line);
    } while (line->at == line->end || *line->at == '#');
    return LS_OK;
}

static ls_status each_word(reader *r, const char *path, ls_status (*take)(reader *, ls_span)) {
    ls_status status;
    ls_lines lines;
    LS_TRY(ls_lines_open(&lines, path));
    for (ls_span line;;) {
        LS_TRY(next_words(&lines, &line));
        if (!line.at) break;
        while (line.at < line.end)
            LS_TRY(take(r, ls_span_take_word(&line)));
    }
done:
    ls_lines_close(&lines);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", path);
}

static ls_status take_type_name(reader *r, ls_span word) {
    if (r->type_count == MAX_TYPES)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d types", MAX_TYPES);
    r->elements[r->type_count++] = ls_element_before_tag(word);
    return LS_OK;
}

static ls_status take_type(reader *r, ls_span word) {
    if (r->atom_count == LS_MAX_ATOMS)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d atoms", LS_MAX_ATOMS);
    LS_CHECK(LS_RESERVE(r->types, r->atom_capacity, r->atom_count + 1));
    if (ls_span_to_number(word, &r->types[r->atom_count++])) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "'%s' is not the number of a type", ls_show(word).text);
}

static ls_status take_text_row(array *a, bool *is_ended) {
    ls_span line;
    LS_CHECK(next_words(a->lines, &line));
    *is_ended = !line.at;
    if (*is_ended) return LS_OK;

    size_t count = 0;
    for (; line.at < line.end; count++) {
        const ls_span word = ls_span_take_word(&line);
        if (!ls_span_to_number(word, count < a->width ? &a->row[count] : &(double){0}))
            return ls_fail(LS_ERR_INPUT, "line %zu: '%s' is not a number", a->lines->number,
                           ls_show(word).text);
    }
    if (count == a->width) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "line %zu has %zu numbers, expected %zu", a->lines->number, count, a->width);
}

static ls_status take_row(array *a, bool *is_ended) {
    if (a->lines) return take_text_row(a, is_ended);
    *is_ended = a->npy.taken == a->npy.count;
    return *is_ended ? LS_OK : ls_npy_take(&a->npy, a->width, a->row);
}

/* Reads one frame's row of each array. All must end together with the positions. */
static ls_status take_rows(reader *r, bool *is_ended) {
    for (array *a = r->arrays; a < r->arrays + ARRAY_COUNT; a++) {
        bool ends = false;
        const ls_status status = a->path ? take_row(a, &ends) : LS_OK;
        if (status != LS_OK) return ls_fail_within(status, "%s", a->path);
        if (a == r->arrays) *is_ended = ends;
        if (a->path && ends != *is_ended)
            return ls_fail(LS_ERR_INPUT, "%s has %s frames than %s", a->path, ends ? "fewer" : "more",
                           r->arrays[POSITIONS].path);
    }
    return LS_OK;
}

static ls_status take_atoms(reader *r) {
    const array *arrays = r->arrays;
    const double *types = arrays[TYPES].path ? arrays[TYPES].row : r->types;
    ls_next_frame *frame = &r->frame;
    for (size_t atom = 0; atom < r->atom_count; atom++) {
        const double type = types[atom];
        if (type == -1) continue;
        if (!(type >= 0 && type < (double)r->type_count) || type != floor(type) || !r->elements[(size_t)type])
            return ls_fail(LS_ERR_INPUT, "atom %zu has the type %g, for which type_map.raw names no element",
                           atom + 1, type);

        const size_t kept = frame->record.atom_count++;
        frame->atomic_numbers[kept] = r->elements[(size_t)type];
        for (size_t c = 0; c < 3; c++) {
            frame->positions[kept][c] = arrays[POSITIONS].row[3 * atom + c];
            frame->forces[kept][c] = arrays[FORCES].path ? arrays[FORCES].row[3 * atom + c] : NAN;
        }
    }
    return LS_OK;
}

static ls_status add_frame(reader *r) {
    const array *arrays = r->arrays;
    ls_record *record = &r->frame.record;
    *record = ls_record_blank();
    record->text_at = r->reading->text.length;
    LS_CHECK(take_atoms(r));

    memset(record->periodic, r->is_periodic, sizeof record->periodic);
    if (r->is_periodic) memcpy(record->cell, arrays[BOX].row, sizeof record->cell);
    LS_CHECK(ls_next_frame_check(&r->frame));

    record->has[LS_ENERGY] = arrays[ENERGY].path != NULL;
    record->has[LS_FORCES] = arrays[FORCES].path != NULL;
    record->has[LS_STRESS] = arrays[VIRIAL].path && ls_record_volume(record) > 0;
    if (record->has[LS_ENERGY]) record->energy = *arrays[ENERGY].row;
    if (record->has[LS_STRESS])
        ls_stress_from(arrays[VIRIAL].row, 9, -ls_record_volume(record), record->stress);

    r->frame.stress_is_from_virial = true;
    r->frame.stress_is_placeholder = record->has[LS_STRESS] && ls_is_placeholder(arrays[VIRIAL].row, 9);
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (record->has[label])
            r->reading->facts.keys[label] = ls_show(ls_span_of(array_names[ENERGY + label]));

    const ls_unit_sizes sizes = ls_unit_sizes_of(r->options);
    return ls_convert_and_add(r->options, &sizes, &r->frame, r->reading);
}

static bool is_wanted(const reader *r, array_kind kind) {
    const ls_label_keys *keys = &r->options->keys;
    if (kind == BOX) return r->is_periodic;
    if (kind == VIRIAL) return !keys->virial || *keys->virial || (keys->stress && *keys->stress);
    const char *key = kind == ENERGY ? keys->energy : kind == FORCES ? keys->forces : NULL;
    return !key || *key;
}

static ls_status open_array(ls_pool *pool, array *a, bool is_text) {
    LS_CHECK(LS_POOL_ALLOC(pool, a->row, a->width));
    if (is_text) {
        LS_CHECK(LS_POOL_ALLOC(pool, a->lines, 1));
        return ls_lines_open(a->lines, a->path);
    }

    LS_CHECK(ls_npy_open_file(&a->npy, a->path));
    if (a->npy.count % a->width == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "it has %zu numbers, expected %zu for each frame", a->npy.count, a->width);
}

static ls_status read_arrays(reader *r, ls_pool *pool, const char *part, const char *ending) {
    const size_t widths[ARRAY_COUNT] = {3 * r->atom_count, 9, 1, 3 * r->atom_count, 9, r->atom_count};
    for (array_kind kind = 0; kind < ARRAY_COUNT; kind++) {
        array *a = &r->arrays[kind];
        if (!is_wanted(r, kind)) continue;
        *a = (array){.path = find(pool, part, array_names[kind], ending), .width = widths[kind]};
        if (!a->path && kind <= BOX)
            return ls_fail(LS_ERR_INPUT, "%s: there is no %s%s%s", part, array_names[kind], ending,
                           kind == BOX ? ", and no file nopbc says that the system has no cell" : "");
        const ls_status status = a->path ? open_array(pool, a, strcmp(ending, ".raw") == 0) : LS_OK;
        if (status != LS_OK) return ls_fail_within(status, "%s", a->path);
    }

    for (bool is_ended = false;;) {
        LS_CHECK(take_rows(r, &is_ended));
        if (is_ended) return LS_OK;
        const ls_status status = add_frame(r);
        if (status != LS_OK)
            return ls_fail_within(status, "%s: frame %zu", r->folder, r->reading->frame_count + 1);
        if (!r->arrays->lines)
            LS_CHECK(ls_meter_report((ls_meter){"reading", r->folder, .done = r->reading->frame_count}));
    }
}

static ls_status read_part(void *context, const char *part, const char *ending) {
    reader *r = context;
    ls_pool pool = {0};
    const ls_status status = read_arrays(r, &pool, part, ending);
    for (array *a = r->arrays; a < r->arrays + ARRAY_COUNT; a++) {
        if (a->lines) ls_lines_close(a->lines);
        ls_npy_close(&a->npy);
        *a = (array){0};
    }
    ls_pool_release(&pool);
    return status;
}

static ls_status read_system(reader *r) {
    const char *types = find(&r->pool, r->folder, "type", ".raw");
    const char *names = find(&r->pool, r->folder, "type_map", ".raw");
    if (!types || !names)
        return ls_fail(
            LS_ERR_INPUT,
            "%s: this DeePMD system does not say which elements its types are: list their symbols, in "
            "the order of the types, in a file type_map.raw beside type.raw",
            r->folder);

    r->is_periodic = !find(&r->pool, r->folder, "nopbc", "");
    LS_CHECK(each_word(r, names, take_type_name));
    LS_CHECK(each_word(r, types, take_type));
    if (!r->atom_count) return ls_fail(LS_ERR_INPUT, "%s: it lists no atoms", types);

    LS_CHECK(ls_next_frame_reserve(&r->frame, r->atom_count));
    LS_CHECK(each_part(r->folder, read_part, r));
    ls_reading_sum_up(r->reading, r->options);
    return LS_OK;
}

ls_status ls_deepmd_read(const char *folder, const ls_read_options *options, ls_reading *reading) {
    reader r = {.folder = folder, .options = options, .reading = reading};
    const ls_status status = read_system(&r);
    ls_next_frame_release(&r.frame);
    ls_pool_release(&r.pool);
    free(r.types);
    return status;
}
