#include "data/collection/sift.h"

#include "base/log.h"
#include "data/collection/files.h"
#include "data/copies.h"

/* By frame: 0, or 1 plus the index of the copy that takes its place. */
typedef size_t replacement;

typedef struct {
    const ls_contents *contents;
    replacement *replaced;
} sieve;

static int label_count(const ls_record *record) {
    return record->has[LS_ENERGY] + record->has[LS_FORCES] + record->has[LS_STRESS];
}

static ls_sample sample_at(void *context, size_t index) {
    return ls_contents_sample(((const sieve *)context)->contents, index);
}

/* The copy with more labels stays. If both have as many, the first stays. */
static size_t loser_of(const sieve *s, size_t a, size_t b) {
    const int lead =
        label_count(ls_contents_record(s->contents, a)) - label_count(ls_contents_record(s->contents, b));
    return (lead ? lead > 0 : a < b) ? b : a;
}

static bool matters(void *context, size_t a, size_t b) {
    const sieve *s = context;
    return ls_contents_record(s->contents, a)->file != ls_contents_record(s->contents, b)->file &&
           !s->replaced[loser_of(s, a, b)];
}

static void replace(void *context, size_t a, size_t b) {
    const sieve *s = context;
    const size_t loser = loser_of(s, a, b);
    s->replaced[loser] = 1 + (loser == a ? b : a);
}

static const char *file_of(const struct ls_dataset *dataset, size_t index) {
    return dataset->collection->files.at[ls_contents_record(&dataset->contents, index)->file];
}

static ls_status hide_copies(const struct ls_dataset *dataset, replacement *replaced) {
    const ls_contents *contents = &dataset->contents;
    sieve s = {contents, replaced};
    LS_CHECK(ls_find_copies(&(ls_copy_search){contents->frame_count, &s, sample_at, matters, replace}));

    size_t copies = 0, first = 0;
    for (size_t index = 0; index < contents->frame_count; index++)
        if (replaced[index] && copies++ == 0) first = index;
    if (copies)
        ls_log(LS_LOG_NOTICE,
               "%s: leaving out %zu of %zu frames, which another file has too, as %s has those of %s",
               dataset->path, copies, contents->frame_count, file_of(dataset, replaced[first] - 1),
               file_of(dataset, first));
    return LS_OK;
}

static ls_status hide_unlabelled(struct ls_dataset *dataset, replacement *replaced) {
    const ls_contents *contents = &dataset->contents;
    bool *is_labelled, has_any = false;
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, is_labelled, dataset->collection->files.count));
    for (size_t index = 0; index < contents->frame_count; index++) {
        const ls_record *record = ls_contents_record(contents, index);
        if (label_count(record)) has_any = is_labelled[record->file] = true;
    }

    size_t files = 0, first = 0;
    for (size_t index = 0; has_any && index < contents->frame_count; index++) {
        const ls_record *record = ls_contents_record(contents, index);
        if (is_labelled[record->file]) continue;
        replaced[index] = 1 + index;
        if (record->number == 1 && files++ == 0) first = index;
    }
    if (files)
        ls_log(LS_LOG_NOTICE, "%s: passing over %zu of the files for having no labels, such as %s",
               dataset->path, files, file_of(dataset, first));
    return LS_OK;
}

ls_status ls_collection_sift(struct ls_dataset *dataset, bool needs_labels) {
    const size_t total = dataset->contents.frame_count;
    for (size_t index = 0; index < total; index++)
        if (ls_contents_record(&dataset->contents, index)->file >= dataset->collection->files.count)
            return ls_fail(LS_ERR_IO, "the store of %s is not of these files: remove it", dataset->path);

    replacement *replaced;
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, replaced, total));
    LS_CHECK(hide_copies(dataset, replaced));
    if (needs_labels) LS_CHECK(hide_unlabelled(dataset, replaced));

    size_t *kept = replaced; /* each entry is read before it is written */
    dataset->size = 0;
    for (size_t index = 0; index < total; index++)
        if (!replaced[index]) kept[dataset->size++] = index;
    dataset->kept = kept;
    return LS_OK;
}
