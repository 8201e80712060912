#include "fit/fingerprint.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/team.h"

enum { NUMBERS_AT_ONCE = 384, TASK_FRAMES = 256 };

/* Hashes every NaN alike, and -0 as 0. Processors differ in the sign that they give a NaN, and programs in
 * whether they write -0. */
static uint64_t hash_numbers(const double *numbers, size_t count, uint64_t hash) {
    double plain[NUMBERS_AT_ONCE];
    for (size_t first = 0; first < count; first += NUMBERS_AT_ONCE) {
        const size_t length = ls_min_size(NUMBERS_AT_ONCE, count - first);
        for (size_t i = 0; i < length; i++)
            plain[i] = isnan(numbers[first + i]) ? NAN : numbers[first + i] + 0.0;
        hash = XXH64(plain, length * sizeof *plain, hash);
    }
    return hash;
}

static uint64_t hash_sample(const ls_sample *sample, uint64_t position) {
    const ls_frame *frame = &sample->frame;
    const double scalars[] = {frame->periodic[0], frame->periodic[1], frame->periodic[2], sample->energy,
                              sample->weight};
    uint64_t hash = XXH64(frame->atomic_numbers, frame->atom_count, position);
    hash = XXH64(sample->config_type, strlen(sample->config_type), hash);
    hash = hash_numbers(scalars, LS_COUNT(scalars), hash);

    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (sample->label_weights[label] != 1)
            hash = hash_numbers(&sample->label_weights[label], 1, hash + label);
    for (size_t row = 0; row < 3; row++)
        hash = hash_numbers(sample->stress[row], 3, hash_numbers(frame->cell[row], 3, hash));
    hash = hash_numbers(frame->positions, 3 * frame->atom_count, hash);
    return hash_numbers(sample->forces, 3 * frame->atom_count, hash);
}

typedef struct {
    const ls_subset *frames;
    size_t first, end; /* this rank's */
    uint64_t *sums;    /* of each thread */
} hashing;

static ls_status hash_task(void *context, size_t task, size_t worker) {
    const hashing *h = context;
    const size_t first = h->first + task * TASK_FRAMES;
    uint64_t sum = 0;
    for (size_t index = first; index < ls_min_size(first + TASK_FRAMES, h->end); index++) {
        const ls_sample sample = ls_subset_sample(h->frames, index);
        sum += hash_sample(&sample, index);
    }
    h->sums[worker] += sum;
    return LS_OK;
}

static uint64_t total_of(const uint64_t *sums, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += sums[i];
    return total;
}

static ls_status sum_hashes(size_t threads, const ls_subset *frames, size_t first, size_t end,
                            uint64_t *sum) {
    hashing h = {frames, first, end, NULL};
    LS_CHECK(LS_ALLOC(h.sums, threads));
    const ls_status status = ls_team_run(threads, ls_divide_up(end - first, TASK_FRAMES), hash_task, &h);
    *sum = total_of(h.sums, threads);
    free(h.sums);
    return status;
}

ls_status ls_fingerprint_locally(size_t threads, const ls_subset *frames, uint64_t *fingerprint) {
    return sum_hashes(threads, frames, 0, frames->count, fingerprint);
}

/* A sum over frames, modulo 2^64, so that any launch may share the work. */
ls_status ls_fingerprint_frames(ls_world *world, const ls_subset *frames, uint64_t *fingerprint) {
    const size_t ranks = ls_world_size(world), share = ls_divide_up(frames->count, ranks);
    const size_t first = ls_min_size(ls_world_rank(world) * share, frames->count);
    uint64_t mine = 0, *sums;
    ls_status status = LS_ALLOC(sums, ranks);
    if (status == LS_OK)
        status = sum_hashes(ls_world_threads(world), frames, first, ls_min_size(first + share, frames->count),
                            &mine);

    status = ls_world_agree(world, status);
    if (status == LS_OK && sums) {
        status = ls_world_all_gather(world, &mine, sizeof mine, sums);
        *fingerprint = total_of(sums, ranks);
    }
    free(sums);
    return status;
}
