#include "fit/device/budget.h"

#include "base/device/cap.h"
#include "base/device/choose.h"

/* Allowances */

/* The devices that a rank holds. Two ranks mean the same device by a number if their node and view agree. */
typedef struct {
    uint64_t node, view, numbers;
} holding;

static holding holding_of(const ls_world *world, ls_device *const *devices, size_t count) {
    holding mine = {.node = ls_world_node_rank(world)};
    for (size_t d = 0; d < count; d++) {
        const ls_device_info *info = ls_device_get_info(devices[d]);
        mine.view = ls_device_view((ls_device_wish){LS_WISH_DRIVER, .driver = info->driver});
        mine.numbers |= (uint64_t)1 << info->index;
    }
    return mine;
}

/* A tenth is left for the drivers, which load kernels and graphs later. */
ls_status ls_device_allowances(ls_world *world, ls_device *const *devices, size_t count, size_t *bytes,
                               size_t *job_devices) {
    const holding mine = holding_of(world, devices, count);
    const size_t ranks = ls_world_size(world);
    holding *all = NULL;
    ls_status status = LS_OK;
    LS_TRY(ls_world_agree(world, LS_ALLOC(all, ranks)));
    for (size_t d = 0; d < count; d++)
        bytes[d] = ls_device_free_bytes(devices[d]) / 10 * 9;
    LS_TRY(ls_world_all_gather(world, &mine, sizeof mine, all));

    *job_devices = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        *job_devices += ls_max_size((size_t)__builtin_popcountll(all[rank].numbers), 1);

    for (size_t d = 0; d < count; d++) {
        size_t others = 0;
        for (const holding *other = all; other < all + ranks; other++)
            others += other != all + ls_world_rank(world) && other->node == mine.node &&
                      other->view == mine.view &&
                      (other->numbers >> ls_device_get_info(devices[d])->index & 1);
        bytes[d] /= 1 + others;
    }
done:
    free(all);
    return status;
}

/* Budgets */

static size_t less(size_t bytes, size_t taken) {
    return bytes - ls_min_size(bytes, taken);
}

static double megabytes(size_t bytes) {
    return (double)bytes / 1e6;
}

static ls_status refuse_frame(const ls_device_info *info, const ls_device_needs *needs, size_t room,
                              bool is_capped) {
    const size_t atoms = needs->largest.frame.atom_count;
    if (needs->least_wave == SIZE_MAX)
        ls_set_error("its %zu atoms are more than %s can take at once; use --device cpu", atoms, info->title);
    else
        ls_set_error(
            "its %zu atoms need %.1f MB on %s, which has %.1f MB for a wave of frames; %suse --device cpu",
            atoms, megabytes(needs->least_wave), info->title, megabytes(room),
            is_capped ? "raise LS_DEVICE_MEMORY_MB, or " : "");
    return ls_sample_blame(&needs->largest, LS_COUNT_LINE, LS_ERR_MEMORY);
}

/* Uploading a frame costs less than running a second wave, so a whole batch comes before the store. The
 * store takes half the room at most. It leaves twice the least wave, since waves grow with their radial
 * tables. */
static size_t store_bytes(size_t room, const ls_device_needs *needs) {
    const size_t beside_batch = ls_max_size(less(less(room, needs->batch), needs->batch / 2), room / 8);
    const size_t most = ls_min_size(room / 2, less(room, 2 * needs->least_wave));
    return ls_min_size(needs->store, ls_min_size(beside_batch, most));
}

ls_status ls_device_budget_for(const ls_device_info *info, size_t allowance, const ls_device_needs *needs,
                               ls_device_budget *budget) {
    size_t room = less(allowance, needs->engine + needs->model);
    if (room == 0)
        return ls_fail(LS_ERR_MEMORY,
                       "the model needs %.1f MB on %s, which has %.1f MB for this rank; use --device cpu",
                       megabytes(needs->engine + needs->model), info->title, megabytes(allowance));

    size_t cap;
    LS_CHECK(ls_device_memory_cap(&cap));
    const bool is_capped = cap < room;
    room = ls_min_size(room, cap);
    const size_t for_wave = ls_min_size(room, info->most_buffer_bytes);
    if (needs->least_wave > for_wave) return refuse_frame(info, needs, for_wave, is_capped);

    budget->store_bytes = ls_min_size(store_bytes(room, needs), info->most_buffer_bytes);
    budget->wave_bytes = ls_min_size(room - budget->store_bytes, info->most_buffer_bytes);
    return LS_OK;
}
