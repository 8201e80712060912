/* If reading or writing the file fails, the first rank still takes part in every message, and all ranks
 * learn of the failure at the end. */
#include "engine/step/transfer.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>

#include "engine/checkpoint/reader.h"
#include "engine/step/engine.h"

enum { SLICE_BYTES = 1 << 20 };

typedef struct {
    ls_pool pool;
    const ls_engine *engine;
    size_t rank;
    ls_extent *shards; /* [ranks, parameters], which tile each parameter; NULL if the state is replicated */
    char *slice;
    ls_status status; /* the file's */

    ls_draft *draft; /* when saving */
    XXH3_state_t *hash;
    const ls_checkpoint *source; /* when loading */
    size_t offset;
} transfer;

/* Collective. */
static ls_status begin(transfer *job, const ls_engine *engine, ls_status status) {
    const size_t count = engine->optimizer.parameter_count;
    ls_extent *mine = NULL;
    job->engine = engine;
    job->rank = ls_world_rank(engine->world);

    if (!engine->replicated) {
        if (status == LS_OK) status = LS_POOL_ALLOC(&job->pool, mine, count);
        if (status == LS_OK)
            status = LS_POOL_ALLOC(&job->pool, job->shards, ls_world_size(engine->world) * count);
        if (status == LS_OK) status = LS_POOL_ALLOC(&job->pool, job->slice, SLICE_BYTES);
    }

    LS_CHECK(ls_world_agree(engine->world, status));
    if (!mine) return LS_OK;
    for (size_t p = 0; p < count; p++)
        mine[p] = engine->optimizer.parameters[p].owned;
    return ls_world_all_gather(engine->world, mine, count * sizeof *mine, job->shards);
}

/* Writes the bytes, or reads them, at the file's present place. */
static void use_file(transfer *job, void *bytes, size_t size) {
    if (job->status != LS_OK || size == 0) return;
    if (job->source) {
        job->status = ls_checkpoint_read(job->source, job->offset, bytes, size);
        job->offset += size;
        return;
    }

    XXH3_64bits_update(job->hash, bytes, size);
    if (fwrite(bytes, 1, size, job->draft->stream) != size)
        job->status = ls_fail(LS_ERR_IO, "cannot write %s: %s", job->draft->path, strerror(errno));
}

/* Called by the first rank and by the shard's owner. */
static ls_status move_shard(transfer *job, size_t owner, char *owned, size_t size) {
    ls_world *world = job->engine->world;
    const bool loads = job->source != NULL;
    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        const size_t bytes = ls_min_size(SLICE_BYTES, size - at);
        if (job->rank != 0) {
            LS_CHECK(loads ? ls_world_receive(world, 0, owned + at, bytes, NULL)
                           : ls_world_send(world, 0, owned + at, bytes, NULL));
        } else if (owner == 0) {
            use_file(job, owned + at, bytes);
        } else {
            if (!loads) LS_CHECK(ls_world_receive(world, owner, job->slice, bytes, NULL));
            use_file(job, job->slice, bytes);
            if (loads) LS_CHECK(ls_world_send(world, owner, job->slice, bytes, NULL));
        }
    }
    return LS_OK;
}

static ls_status move_shards(transfer *job, const ls_entry *entry) {
    const ls_optimizer *optimizer = &job->engine->optimizer;
    const size_t ranks = ls_world_size(job->engine->world), width = ls_dtype_size(entry->array.dtype);
    if (job->rank != 0)
        return move_shard(job, job->rank, entry->array.values,
                          ls_parameter_owned_bytes(&optimizer->parameters[entry->parameter]));

    for (size_t at = 0, owner = 0; at < entry->array.count; owner = (owner + 1) % ranks) {
        const ls_extent shard = job->shards[owner * optimizer->parameter_count + entry->parameter];
        if (shard.first != at) continue;
        LS_CHECK(move_shard(job, owner, entry->array.values, shard.count * width));
        at += shard.count;
    }
    return LS_OK;
}

static ls_status move_entry(transfer *job, const ls_entry *entry) {
    if (entry->kind == LS_ENTRY_SHARDED && job->shards) return move_shards(job, entry);
    const size_t size = ls_array_bytes(&entry->array);
    if (job->rank == 0) LS_CHECK(move_shard(job, 0, entry->array.values, size));
    return job->source ? ls_world_broadcast(job->engine->world, entry->array.values, size, 0) : LS_OK;
}

/* Sorts the widest dtypes first, which keeps every array aligned. An array is its entry's first member, so
 * each pointer also points to its entry. */
static ls_status sort_entries(transfer *job, const ls_manifest *manifest, const ls_named_array ***sorted) {
    LS_CHECK(manifest->status);
    *sorted = ls_pool_alloc(&job->pool, manifest->count + 1, sizeof(const ls_named_array *));
    if (!*sorted) return LS_ERR_MEMORY;
    for (size_t width = 8, placed = 0; width; width /= 2)
        for (size_t i = 0; i < manifest->count; i++)
            if (ls_dtype_size(manifest->entries[i].array.dtype) == width)
                (*sorted)[placed++] = &manifest->entries[i].array;
    return LS_OK;
}

static ls_status open_file(transfer *job, const char *run, const char *path, const ls_named_array **sorted,
                           size_t count) {
    static const ls_named_array checksum = {
        .name = LS_CHECKSUM_NAME, .dtype = LS_U8, .rank = 1, .shape = {8}, .count = 8};
    const ls_metadata metadata[] = {
        {"format", LS_CHECKPOINT_FORMAT}, {"version", LS_CHECKPOINT_VERSION}, {"run", run}};

    sorted[count] = &checksum;
    job->hash = XXH3_createState();
    if (!job->hash) return ls_fail(LS_ERR_MEMORY, "out of memory");
    XXH3_64bits_reset(job->hash);

    ls_text head = {0};
    job->status = ls_safetensors_make_head(sorted, count + 1, metadata, LS_COUNT(metadata), &head);
    if (job->status == LS_OK) job->status = ls_draft_open(path, job->draft);
    use_file(job, head.bytes, head.length);
    ls_text_release(&head);
    return job->status;
}

ls_status ls_checkpoint_write(ls_engine *engine, const ls_manifest *manifest, const char *path,
                              ls_draft *draft) {
    *draft = (ls_draft){0};
    transfer job = {.draft = draft};
    const bool is_first = ls_world_is_rank_zero(engine->world);
    const ls_named_array **sorted = NULL;
    ls_status status = sort_entries(&job, manifest, &sorted);

    if (status == LS_OK && is_first)
        status = open_file(&job, engine->extras.run, path, sorted, manifest->count);
    LS_TRY(ls_first_failure(begin(&job, engine, status), status));

    for (size_t i = 0; i < manifest->count; i++)
        LS_TRY(move_entry(&job, (const ls_entry *)sorted[i]));
    if (is_first) {
        uint64_t checksum = XXH3_64bits_digest(job.hash);
        use_file(&job, &checksum, sizeof checksum);
        if (job.status == LS_OK) job.status = ls_draft_sync(draft);
    }

    status = ls_world_agree(engine->world, job.status);
done:
    XXH3_freeState(job.hash);
    ls_pool_release(&job.pool);
    return status;
}

ls_status ls_checkpoint_scatter(ls_engine *engine, const ls_manifest *manifest,
                                const ls_checkpoint *checkpoint) {
    transfer job = {.source = checkpoint};
    ls_status status;
    LS_TRY(begin(&job, engine, LS_OK));
    for (size_t i = 0; i < manifest->count; i++) {
        const ls_entry *entry = &manifest->entries[i];
        if (entry->kind != LS_ENTRY_SHARDED) continue;
        job.offset =
            ls_safetensors_offset(checkpoint->file, ls_safetensors_find(checkpoint->file, entry->array.name));
        LS_TRY(move_entry(&job, entry));
    }

    if (job.status != LS_OK) ls_prefix_error("checkpoint %s", checkpoint->path);
    status = ls_world_agree(engine->world, job.status);
done:
    ls_pool_release(&job.pool);
    return status;
}
