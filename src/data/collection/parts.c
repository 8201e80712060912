#include "data/collection/parts.h"

#include "data/collection/files.h"

enum { ENOUGH_FRAMES = 10 };                  /* the fewest that the check of labels can find a slope in */
enum { MOST_SLICES = 12, SLICE_FRAMES = 24 }; /* the most in a collection, and the fewest frames in one */

typedef struct {
    size_t first, end; /* frames */
} range;

typedef struct {
    struct ls_dataset *dataset;
    range *parts;
    size_t count, capacity;
} cutter;

static size_t file_at(const struct ls_dataset *dataset, size_t index) {
    return ls_contents_record(&dataset->contents, ls_dataset_place(dataset, index))->file;
}

static const char *path_at(const struct ls_dataset *dataset, size_t index) {
    return dataset->collection->files.at[file_at(dataset, index)];
}

static ls_status add_part(cutter *c, range frames) {
    if (frames.first == frames.end) return LS_OK;
    LS_CHECK(LS_RESERVE(c->parts, c->capacity, c->count + 1));
    c->parts[c->count++] = frames;
    return LS_OK;
}

/* Cuts frames whose paths share their first `depth` characters, by the file or folder that comes next,
 * which is a child. A child with enough frames stands alone, and if it is a folder it is cut further.
 * Smaller children are gathered into a run, which ends where their names change. */
static ls_status cut(cutter *c, range frames, size_t depth) {
    range run = {frames.first, frames.first};
    for (range child = run; child.end < frames.end; run.end = child.end) {
        const char *path = path_at(c->dataset, child.end);
        const size_t length = depth + strcspn(path + depth, "/") + 1; /* with the slash or the NUL */
        child = (range){child.end, child.end + 1};
        while (child.end < frames.end && strncmp(path, path_at(c->dataset, child.end), length) == 0)
            child.end++;

        if (child.end - child.first >= ENOUGH_FRAMES) {
            LS_CHECK(add_part(c, run));
            LS_CHECK(path[length - 1] ? cut(c, child, length) : add_part(c, child));
            run.first = child.end;
        } else if (run.end - run.first >= ENOUGH_FRAMES &&
                   !ls_differ_only_in_numbers(path, path_at(c->dataset, run.end - 1))) {
            LS_CHECK(add_part(c, run));
            run.first = child.first;
        }
    }
    return add_part(c, run);
}

static const char *name_of(struct ls_dataset *dataset, range frames) {
    size_t more = 0;
    for (size_t index = frames.first + 1; index < frames.end; index++)
        more += file_at(dataset, index) != file_at(dataset, index - 1);
    const char *first = path_at(dataset, frames.first);
    return more ? ls_pool_format(&dataset->pool, "%s and %zu more", first, more) : first;
}

/* Cuts the frames into slices, only at the ends of files. */
static ls_status slice(cutter *c, range frames) {
    const size_t least = ls_max_size(SLICE_FRAMES, ls_divide_up(c->dataset->size, MOST_SLICES));
    for (size_t index = frames.first + least; index + least <= frames.end; index++) {
        if (index < frames.first + least || file_at(c->dataset, index) == file_at(c->dataset, index - 1))
            continue;
        LS_CHECK(add_part(c, (range){frames.first, index}));
        frames.first = index;
    }
    return add_part(c, frames);
}

/* Makes data sets of what has been cut, unless it is all in one piece. */
static ls_status hand_over(const cutter *c, ls_pieces *pieces) {
    struct ls_dataset *dataset = c->dataset;
    if (c->count < 2) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, pieces->at, c->count));
    for (; pieces->count < c->count; pieces->count++) {
        const range frames = c->parts[pieces->count];
        struct ls_dataset *part = &pieces->at[pieces->count];
        part->whole = dataset;
        part->first = frames.first;
        part->size = frames.end - frames.first;
        part->contents.facts = dataset->contents.facts;
        part->path = name_of(dataset, frames);
        if (!part->path) return LS_ERR_MEMORY;
    }
    return LS_OK;
}

ls_status ls_collection_find_parts(struct ls_dataset *dataset) {
    cutter c = {.dataset = dataset};
    ls_status status;
    LS_TRY(cut(&c, (range){0, dataset->size}, dataset->collection->shared));
    LS_TRY(hand_over(&c, &dataset->parts));

    for (size_t k = 0; k < ls_max_size(dataset->parts.count, 1); k++) {
        struct ls_dataset *part = dataset->parts.count ? &dataset->parts.at[k] : dataset;
        c.count = 0;
        LS_TRY(slice(&c, (range){part->first, part->first + part->size}));
        LS_TRY(hand_over(&c, &part->slices));
    }
done:
    free(c.parts);
    return status;
}
