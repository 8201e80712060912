#include "engine/checkpoint/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/log.h"
#include "engine/checkpoint/listing.h"

enum { BLOCK_BYTES = 1 << 20, WORD = sizeof(uint64_t) };

/* Whether every rank holds the array whole. The other arrays are in a parameter's shape, and stay in the
 * file. */
static bool is_small(const ls_named_array *array) {
    static const char *const prefixes[] = {"engine/", "trainer/", "buffer/", "state/", "note/"};
    for (size_t i = 0; i < LS_COUNT(prefixes); i++)
        if (strncmp(array->name, prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
}

static bool says(const ls_checkpoint *checkpoint, const char *key, const char *value) {
    const char *found = ls_safetensors_metadata(checkpoint->file, key);
    return found && strcmp(found, value) == 0;
}

ls_status ls_checkpoint_read(const ls_checkpoint *checkpoint, size_t offset, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(checkpoint->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0)
            return ls_fail(LS_ERR_IO, "cannot read it: %s", got < 0 ? strerror(errno) : "it has shrunk");
        done += (size_t)got;
    }
    return LS_OK;
}

/* Makes the excerpt `length` bytes long, with zeros. */
static ls_status extend(ls_text *excerpt, size_t length) {
    LS_CHECK(LS_RESERVE(excerpt->bytes, excerpt->capacity, length));
    memset(excerpt->bytes + excerpt->length, 0, length - excerpt->length);
    excerpt->length = length;
    return LS_OK;
}

static size_t file_size(const ls_checkpoint *checkpoint) {
    return *(const size_t *)(const void *)checkpoint->excerpt.bytes;
}

static ls_status parse_head(ls_checkpoint *checkpoint) {
    LS_CHECK(ls_safetensors_parse_head(checkpoint->excerpt.bytes + WORD, file_size(checkpoint),
                                       &checkpoint->file));
    return says(checkpoint, "format", LS_CHECKPOINT_FORMAT)
               ? LS_OK
               : ls_fail(LS_ERR_INPUT, "it is no checkpoint of Lockstep's");
}

static ls_status read_head(ls_checkpoint *checkpoint, const char *path) {
    struct stat info;
    checkpoint->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not stall us */
    if (checkpoint->descriptor < 0 || fstat(checkpoint->descriptor, &info) != 0)
        return ls_fail(LS_ERR_INPUT, "cannot open it: %s", strerror(errno));
    if (!S_ISREG(info.st_mode)) return ls_fail(LS_ERR_INPUT, "it is no regular file");

    const size_t size = (size_t)info.st_size;
    char start[LS_SAFETENSORS_START] = {0};
    size_t head_size;
    LS_CHECK(ls_checkpoint_read(checkpoint, 0, start, ls_min_size(size, sizeof start)));
    if (memcmp(start, "PK\3\4", 4) == 0)
        return ls_fail(LS_ERR_INPUT, "it is a zip file, as Lightning saves, and no checkpoint of Lockstep's");

    LS_CHECK(ls_safetensors_head_size(start, size, &head_size));
    LS_CHECK(extend(&checkpoint->excerpt, WORD + head_size));
    memcpy(checkpoint->excerpt.bytes, &size, WORD);
    LS_CHECK(ls_checkpoint_read(checkpoint, 0, checkpoint->excerpt.bytes + WORD, head_size));
    return parse_head(checkpoint);
}

/* The file's last word is the checksum of all that comes before it. */
static ls_status verify(const ls_checkpoint *checkpoint) {
    const size_t end = file_size(checkpoint) - WORD;
    XXH3_state_t *hash = XXH3_createState();
    char *block = ls_alloc(BLOCK_BYTES, 1);
    uint64_t saved = 0;
    ls_status status = hash && block ? LS_OK : ls_fail(LS_ERR_MEMORY, "out of memory");
    LS_TRY(status);

    XXH3_64bits_reset(hash);
    for (size_t at = 0; at < end; at += BLOCK_BYTES) {
        const size_t size = ls_min_size(BLOCK_BYTES, end - at);
        LS_TRY(ls_checkpoint_read(checkpoint, at, block, size));
        XXH3_64bits_update(hash, block, size);
    }

    LS_TRY(ls_checkpoint_read(checkpoint, end, &saved, WORD));
    if (saved != XXH3_64bits_digest(hash))
        status = ls_fail(LS_ERR_INPUT, "it is damaged: its checksum is wrong");
done:
    XXH3_freeState(hash);
    free(block);
    return status;
}

/* Every rank lays the small arrays out alike: aligned, and each with a NUL after it. */
static ls_status place_arrays(ls_checkpoint *checkpoint, size_t *end) {
    size_t count, head_size;
    const ls_named_array *arrays = ls_safetensors_arrays(checkpoint->file, &count);
    LS_CHECK(ls_safetensors_head_size(checkpoint->excerpt.bytes + WORD, file_size(checkpoint), &head_size));
    LS_CHECK(LS_ALLOC(checkpoint->places, count));

    *end = ls_round_up(WORD + head_size, WORD);
    for (size_t i = 0; i < count; i++) {
        if (!is_small(&arrays[i])) continue;
        checkpoint->places[i] = *end;
        *end += ls_round_up(ls_array_bytes(&arrays[i]) + 1, WORD);
    }
    return LS_OK;
}

static ls_status read_file(ls_checkpoint *checkpoint, const char *path) {
    LS_CHECK(read_head(checkpoint, path));
    LS_CHECK(verify(checkpoint));

    checkpoint->is_too_new = !says(checkpoint, "version", LS_CHECKPOINT_VERSION);
    if (checkpoint->is_too_new)
        return ls_fail(LS_ERR_INPUT,
                       "a later release of Lockstep wrote it; this one reads version " LS_CHECKPOINT_VERSION);

    size_t count, end;
    LS_CHECK(place_arrays(checkpoint, &end));
    LS_CHECK(extend(&checkpoint->excerpt, end));
    const ls_named_array *arrays = ls_safetensors_arrays(checkpoint->file, &count);
    for (size_t i = 0; i < count; i++)
        if (checkpoint->places[i])
            LS_CHECK(ls_checkpoint_read(checkpoint, ls_safetensors_offset(checkpoint->file, &arrays[i]),
                                        checkpoint->excerpt.bytes + checkpoint->places[i],
                                        ls_array_bytes(&arrays[i])));

    checkpoint->path = strdup(path);
    return checkpoint->path ? LS_OK : ls_fail(LS_ERR_MEMORY, "out of memory");
}

static void empty(ls_checkpoint *checkpoint) {
    if (checkpoint->descriptor >= 0) close(checkpoint->descriptor);
    ls_safetensors_destroy(checkpoint->file);
    ls_text_release(&checkpoint->excerpt);
    free(checkpoint->places);
    free(checkpoint->path);
    *checkpoint = (ls_checkpoint){.descriptor = -1};
}

static ls_status try_file(ls_checkpoint *checkpoint, const char *path) {
    empty(checkpoint);
    const ls_status status = read_file(checkpoint, path);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "checkpoint %s", path);
}

/* The checkpoint's path stays NULL if the folder has none. */
static ls_status find_newest(ls_checkpoint *checkpoint, const char *folder) {
    ls_listing listing = {0};
    ls_status status = ls_listing_read(&listing, folder);
    for (size_t i = status == LS_OK ? listing.numbered : 0; i-- > 0;) {
        status = try_file(checkpoint, listing.files[i].path);
        if (status == LS_OK || status == LS_ERR_MEMORY || checkpoint->is_too_new) break;
        if (i > 0)
            ls_log(LS_LOG_WARNING, "%s. Trying the one before it", ls_last_error());
        else
            status = ls_fail(LS_ERR_INPUT, "%s, and there is no earlier one", ls_last_error());
    }

    ls_listing_release(&listing);
    return status;
}

static ls_status find(ls_checkpoint *checkpoint, const char *path) {
    struct stat info;
    if (!path) return ls_fail(LS_ERR_ARG, "the checkpoint's path is NULL");
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode) ? find_newest(checkpoint, path)
                                                           : try_file(checkpoint, path);
}

/* Collective. Gives the other ranks the first rank's path and excerpt. No path means that there is no
 * checkpoint. */
static ls_status share(ls_checkpoint *checkpoint, ls_world *world) {
    const bool is_first = ls_world_is_rank_zero(world);
    void *copy;
    size_t size;
    LS_CHECK(ls_world_broadcast_copy(world, checkpoint->path,
                                     checkpoint->path ? strlen(checkpoint->path) + 1 : 0, 0, &copy, &size));

    if (is_first || size == 0)
        free(copy);
    else
        checkpoint->path = copy;
    if (size == 0) return LS_OK;

    LS_CHECK(ls_world_broadcast_copy(world, checkpoint->excerpt.bytes, checkpoint->excerpt.length, 0, &copy,
                                     &size));
    ls_status status = LS_OK;
    if (is_first) {
        free(copy);
    } else {
        checkpoint->excerpt = (ls_text){.bytes = copy, .length = size, .capacity = size};
        status = parse_head(checkpoint);
        if (status == LS_OK) status = place_arrays(checkpoint, &size);
    }
    return ls_world_agree(world, status);
}

static void read_position(ls_checkpoint *checkpoint) {
    ls_checkpoint_position *position = &checkpoint->position;
    size_t count = 0;
    const double *seconds = ls_checkpoint_find(checkpoint, "trainer/", "seconds", LS_F64, &count);
    position->steps = ls_checkpoint_count(checkpoint, count == 1 ? "trainer/" : "engine/", "steps");
    if (count != 1) return;

    position->seconds = *seconds;
    position->epochs = ls_checkpoint_count(checkpoint, "trainer/", "epochs");
    if (position->epochs == ls_checkpoint_count(checkpoint, "trainer/", "epoch"))
        position->batches = ls_checkpoint_count(checkpoint, "trainer/", "batches");
    const size_t reason = ls_checkpoint_count(checkpoint, "trainer/", "stop_reason");
    position->stop_reason = reason <= LS_STOP_SIGNAL ? (ls_stop_reason)reason : LS_STOP_NONE;
}

ls_status ls_checkpoint_open(ls_world *world, const char *path, ls_checkpoint **out) {
    *out = NULL;
    ls_checkpoint *checkpoint;
    ls_status status = LS_ALLOC(checkpoint, 1);
    if (checkpoint) checkpoint->descriptor = -1;
    if (checkpoint && (!world || ls_world_is_rank_zero(world))) status = find(checkpoint, path);
    if (world) status = ls_world_agree(world, status);
    if (status != LS_OK || !checkpoint) goto done;

    checkpoint->ranks = world ? ls_world_size(world) : 1;
    if (checkpoint->ranks > 1) LS_TRY(share(checkpoint, world));
    if (!checkpoint->path) goto done;

    read_position(checkpoint);
    *out = checkpoint;
    checkpoint = NULL;
done:
    ls_checkpoint_close(checkpoint);
    return status;
}

void ls_checkpoint_close(ls_checkpoint *checkpoint) {
    if (checkpoint) empty(checkpoint);
    free(checkpoint);
}

bool ls_is_checkpoint(const char *path, const char *run) {
    ls_checkpoint checkpoint = {.descriptor = -1};
    const bool is = read_head(&checkpoint, path) == LS_OK && (!run || says(&checkpoint, "run", run));
    empty(&checkpoint);
    return is;
}

const void *ls_checkpoint_values(const ls_checkpoint *checkpoint, const ls_named_array *array) {
    size_t count;
    const size_t place = checkpoint->places[array - ls_safetensors_arrays(checkpoint->file, &count)];
    return place ? checkpoint->excerpt.bytes + place : NULL;
}

const void *ls_checkpoint_find(const ls_checkpoint *checkpoint, const char *prefix, const char *name,
                               ls_dtype dtype, size_t *count) {
    size_t array_count;
    const ls_named_array *arrays = ls_safetensors_arrays(checkpoint->file, &array_count);
    const size_t length = strlen(prefix);
    for (const ls_named_array *array = arrays; array < arrays + array_count; array++) {
        if (array->dtype != dtype || strncmp(array->name, prefix, length) != 0 ||
            strcmp(array->name + length, name) != 0)
            continue;
        if (count) *count = array->count;
        return ls_checkpoint_values(checkpoint, array);
    }

    if (count) *count = 0;
    return NULL;
}

size_t ls_checkpoint_count(const ls_checkpoint *checkpoint, const char *prefix, const char *name) {
    size_t count;
    const size_t *value = ls_checkpoint_find(checkpoint, prefix, name, LS_I64, &count);
    return value && count == 1 ? *value : 0;
}

const char *ls_checkpoint_path(const ls_checkpoint *checkpoint) {
    return checkpoint->path;
}

const ls_checkpoint_position *ls_checkpoint_get_position(const ls_checkpoint *checkpoint) {
    return &checkpoint->position;
}

const char *ls_checkpoint_note(const ls_checkpoint *checkpoint, const char *name) {
    return ls_checkpoint_find(checkpoint, "note/", name, LS_U8, NULL);
}

const void *ls_checkpoint_state(const ls_checkpoint *checkpoint, const char *name, ls_dtype dtype,
                                size_t *count) {
    return ls_checkpoint_find(checkpoint, "state/", name, dtype, count);
}
