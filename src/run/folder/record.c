#include "run/folder/record.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <xxhash.h>

#include "base/dtype.h"
#include "config/config.h"
#include "fit/fingerprint.h"
#include "potential/file/model_file.h"

enum { RECORD_VERSION = 1, READING_VERSION = 2, MOST_DIFFERENCES = 10 };

static const char TRAINING_SET[] = "train set";

struct ls_run_record {
    json_t *entries;
    json_t *defaults; /* the settings that only spell out their default */
    json_t *files;    /* the file of each set: for messages only, since files may move */
    char *text;
    uint64_t fingerprint; /* of the entries alone */
};

static ls_status out_of_memory(void) {
    return ls_fail(LS_ERR_MEMORY, "out of memory while recording the run's settings");
}

/* The bytes of a name need not be UTF-8 until they are written. */
static ls_status put(json_t *object, const char *name, const char *value) {
    return json_object_set_new_nocheck(object, name, json_string_nocheck(value)) ? out_of_memory() : LS_OK;
}

/* The record has the content of a file in place of its path, and the batch in place of its factors. */
static bool is_recorded_otherwise(const ls_plan *plan, const ls_node *node, const char *name) {
    if (node == plan->replay.file) return true;
    for (size_t i = 0; i < plan->source_count; i++)
        if (plan->sources[i].file == node) return true;
    return ls_is_among(
        name, " data.train_dataloader.batch_size trainer.devices trainer.num_nodes lockstep.global_batch ");
}

/* 4 and 4.0 are one value, and so are true and yes. */
static ls_status put_scalar(json_t *entries, const char *name, const ls_node *node) {
    ls_text value = {0};
    if (node->kind == LS_NODE_NULL)
        ls_text_printf(&value, "null");
    else if (node->kind == LS_NODE_BOOL)
        ls_text_printf(&value, "%s", node->integer ? "true" : "false");
    else if (node->kind == LS_NODE_INT)
        ls_text_printf(&value, "%" PRId64, node->integer);
    else if (node->kind == LS_NODE_FLOAT)
        ls_text_number(&value, node->number);
    else
        ls_text_printf(&value, "%s", node->text);

    ls_status status = ls_text_status(&value);
    if (status == LS_OK) status = put(entries, name, ls_text_string(&value));
    ls_text_release(&value);
    return status;
}

/* A list's items are numbered among those that count. */
static ls_status put_settings(json_t *entries, json_t *defaults, const ls_plan *plan, const ls_node *node,
                              ls_text *name) {
    LS_CHECK(ls_text_status(name));
    if (node->incidental || (node->kind == LS_NODE_NULL && !node->null_counts)) return LS_OK;
    if (node->is_default) entries = defaults;
    if (is_recorded_otherwise(plan, node, ls_text_string(name))) return LS_OK;
    if (!ls_node_is_container(node)) return put_scalar(entries, ls_text_string(name), node);

    const size_t length = name->length;
    size_t position = 0;
    LS_EACH_CHILD(child, node) {
        name->length = length;
        if (child->key)
            ls_text_printf(name, "%s%s", length ? "." : "", child->key);
        else
            ls_text_printf(name, ".%zu", position);
        position += !child->incidental;
        LS_CHECK(put_settings(entries, defaults, plan, child, name));
    }
    return LS_OK;
}

typedef struct {
    char name[48], value[80];
} set_entry;

static set_entry entry_of(ls_stage stage, size_t set, const ls_subset *frames, uint64_t fingerprint) {
    set_entry entry;
    if (stage == LS_STAGE_TRAIN)
        snprintf(entry.name, sizeof entry.name, "%s", TRAINING_SET);
    else
        snprintf(entry.name, sizeof entry.name, "%s set %zu", ls_stage_name(stage), set);
    snprintf(entry.value, sizeof entry.value, "%zu frames with fingerprint %016" PRIx64, frames->count,
             fingerprint);
    return entry;
}

static ls_status put_set(ls_run_record *record, ls_stage stage, size_t set, const ls_subset *frames,
                         uint64_t fingerprint) {
    const set_entry entry = entry_of(stage, set, frames, fingerprint);
    LS_CHECK(put(record->entries, entry.name, entry.value));
    return put(record->files, entry.name, ls_dataset_path(frames->dataset));
}

static uint64_t hash_tensors(const ls_named_array *tensors, size_t count) {
    uint64_t hash = 0;
    for (const ls_named_array *t = tensors; t < tensors + count; t++)
        hash += XXH64(t->values, t->count * ls_dtype_size(t->dtype), XXH64(t->name, strlen(t->name), 0));
    return hash;
}

/* A config that names a saved model tells neither its architecture nor its fixed shifts, so they are
 * hashed with the weights. */
static ls_status put_start(json_t *entries, const ls_model *start) {
    size_t parameter_count = 0, constant_count = 0;
    const ls_named_array *parameters = ls_model_parameters(start, &parameter_count),
                         *constants = ls_model_constants(start, &constant_count);
    char *description = NULL;
    LS_CHECK(ls_model_describe(start, &description));
    const uint64_t hash =
        XXH64(description, strlen(description),
              hash_tensors(parameters, parameter_count) + hash_tensors(constants, constant_count));
    free(description);

    char value[64];
    snprintf(value, sizeof value, "weights with fingerprint %016" PRIx64, hash);
    return put(entries, "--init", value);
}

static ls_status put_plan(ls_run_record *record, const ls_plan *plan) {
    char batch[48];
    snprintf(batch, sizeof batch, "%zu frames", plan->training.global_batch);
    LS_CHECK(put(record->entries, "batch", batch));
    ls_text name = {0};
    const ls_status status = put_settings(record->entries, record->defaults, plan, plan->root, &name);
    ls_text_release(&name);
    return status;
}

static ls_status finish(ls_run_record *record, const ls_plan *plan, const ls_sets *sets,
                        const ls_model *start) {
    if (start) LS_CHECK(put_start(record->entries, start));
    LS_CHECK(put_plan(record, plan));

    json_t *whole = json_pack("{sisOsO}", "version", RECORD_VERSION, "entries", record->entries, "defaults",
                              record->defaults);
    if (!sets->as_in_0_1) json_object_set_new(whole, "reading", json_integer(READING_VERSION));
    record->text = json_dumps(whole, JSON_COMPACT | JSON_SORT_KEYS);
    json_decref(whole);
    if (!record->text) return ls_fail(LS_ERR_INPUT, "the config holds text that is not UTF-8");

    char *entries = json_dumps(record->entries, JSON_COMPACT | JSON_SORT_KEYS);
    if (!entries) return out_of_memory();
    record->fingerprint = XXH64(entries, strlen(entries), 0);
    free(entries);
    return LS_OK;
}

static ls_status allocate(ls_run_record **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    (*out)->entries = json_object();
    (*out)->defaults = json_object();
    (*out)->files = json_object();
    return (*out)->entries && (*out)->defaults && (*out)->files ? LS_OK : out_of_memory();
}

ls_status ls_record_create(ls_world *world, const ls_plan *plan, const ls_sets *sets,
                           const ls_subset *replayed, const ls_model *start, ls_run_record **out) {
    ls_status mine = allocate(out);
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        for (size_t set = 0; set < sets->counts[stage]; set++) {
            const ls_subset *frames = &sets->of[stage][set].frames;
            uint64_t fingerprint = 0;
            LS_CHECK(ls_fingerprint_frames(world, frames, &fingerprint));
            if (mine == LS_OK) mine = put_set(*out, stage, set, frames, fingerprint);
        }
    }

    if (replayed->count) {
        uint64_t fingerprint = 0;
        LS_CHECK(ls_fingerprint_frames(world, replayed, &fingerprint));
        if (mine == LS_OK)
            mine = put((*out)->entries, "--replay", entry_of(LS_STAGE_TRAIN, 0, replayed, fingerprint).value);
    }
    return ls_world_agree(world, mine == LS_OK ? finish(*out, plan, sets, start) : mine);
}

void ls_record_destroy(ls_run_record *record) {
    if (!record) return;
    json_decref(record->entries);
    json_decref(record->defaults);
    json_decref(record->files);
    free(record->text);
    free(record);
}

const char *ls_record_text(const ls_run_record *record) {
    return record->text;
}

ls_phrase ls_record_fingerprint(const ls_run_record *record) {
    ls_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%016" PRIx64, record->fingerprint);
    return phrase;
}

/* The caller releases it with json_decref(). It is NULL if the text is not a record that this release
 * reads. */
static json_t *parse(const char *text) {
    json_t *whole = text ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    if (json_integer_value(json_object_get(whole, "version")) == RECORD_VERSION &&
        json_is_object(json_object_get(whole, "entries")))
        return whole;
    json_decref(whole);
    return NULL;
}

/* A setting's value as it was written, or NULL. */
static const char *value_of(const json_t *entries, const json_t *defaults, const char *name) {
    const char *value = json_string_value(json_object_get(entries, name));
    return value ? value : json_string_value(json_object_get(defaults, name));
}

/* An earlier release may not have known that a value is a default, and so may have it among its entries. */
static void add_difference(const ls_run_record *record, const json_t *earlier, const char *name,
                           size_t *count, ls_text *text) {
    const json_t *entries = json_object_get(earlier, "entries"), *entry = json_object_get(entries, name);
    if (json_equal(entry, json_object_get(record->entries, name)) ||
        json_equal(entry, json_object_get(record->defaults, name)))
        return;
    if (++*count > MOST_DIFFERENCES) return;

    const char *file = value_of(record->files, NULL, name),
               *was = value_of(entries, json_object_get(earlier, "defaults"), name),
               *is = value_of(record->entries, record->defaults, name);
    ls_text_printf(text, "\n    %.100s", name);
    if (file) ls_text_printf(text, " (%.200s)", file);
    ls_text_printf(text, ": was %.60s, and is now %.60s", was ? was : "absent", is ? is : "absent");
}

ls_status ls_record_compare(const ls_run_record *record, const char *earlier, ls_text *differences) {
    json_t *whole = parse(earlier), *before = json_object_get(whole, "entries"), *now = record->entries;
    if (!whole) return ls_fail(LS_ERR_INPUT, "it was not written by `lockstep train`, or by a later release");

    size_t count = 0;
    for (void *at = json_object_iter(now); at; at = json_object_iter_next(now, at))
        add_difference(record, whole, json_object_iter_key(at), &count, differences);
    for (void *at = json_object_iter(before); at; at = json_object_iter_next(before, at))
        if (!json_object_get(now, json_object_iter_key(at)))
            add_difference(record, whole, json_object_iter_key(at), &count, differences);

    if (count > MOST_DIFFERENCES) ls_text_printf(differences, "\n    and %zu more", count - MOST_DIFFERENCES);
    json_decref(whole);
    return ls_text_status(differences);
}

bool ls_record_began_in_0_1(const char *text) {
    json_t *whole = parse(text);
    const bool is_old = whole && !json_object_get(whole, "reading");
    json_decref(whole);
    return is_old;
}

bool ls_record_has_set(const char *earlier, ls_stage stage, size_t set, const ls_subset *frames,
                       uint64_t fingerprint) {
    const set_entry entry = entry_of(stage, set, frames, fingerprint);
    json_t *whole = parse(earlier);
    const char *value = value_of(json_object_get(whole, "entries"), NULL, entry.name);
    const bool same = value && strcmp(value, entry.value) == 0;
    json_decref(whole);
    return same;
}
