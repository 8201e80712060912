/* The arrays and the jobs of a wave that has room for so many rows of each kind. */
#ifndef LS_POTENTIAL_DEVICE_PLAN_H
#define LS_POTENTIAL_DEVICE_PLAN_H

#include "potential/device/blocks.h"
#include "potential/device/convolution.h"
#include "potential/device/wave.h"

/* Where the forces' half stops for the domains to exchange rows[atoms, width], as ls_exchange does. */
typedef struct {
    ls_address rows;
    size_t width;
    bool reverse;
} ls_exchange_point;

/* The work buffer starts with a header, which the host writes for each wave: the extents of each kind of
 * rows, the frames, and the keys of each kind. The records that are not stored follow it.
 *
 * A lean plan takes a small part of the memory, for the same bits, but gives no gradient and no heat flux.
 * It runs by blocks. Its records, its network's arrays and its results are needed one after the other, so
 * they share the end of the buffer. */
typedef struct {
    ls_pool pool;
    const ls_routine *routine;
    ls_convolution_arrays *convolutions; /* the caller sets their levels */
    size_t capacity[LS_ROW_KINDS];

    /* The caller sets these before it makes the plan. */
    bool exchanges;      /* for a domain that has neighbours */
    bool is_given_graph; /* other kernels write the header and the graph, and there are no records */
    bool has_flux;       /* the routine must be the one that ls_runs_flux_routine() calls for */
    bool is_lean;
    bool has_pair_tables; /* if lean: as ls_has_all_pair_tables() says */
    bool
        reads_only_tables; /* if lean: as ls_wave_plan_reads_only_tables() says of all that share the graph */

    ls_arena arena;
    ls_arena records, results; /* in a lean plan */
    ls_blocks blocks;
    size_t records_offset; /* of those that are not in the store */
    ls_wave_arrays arrays;
    size_t header_bytes, graph_bytes; /* where each ends */
    ls_address sums, energies, forces, slopes, force_slopes;
    ls_address gradients;   /* [pairs, 3]: dE/dvector */
    ls_address velocities;  /* [atoms, 3], which the caller sends for the heat flux */
    ls_address atom_fluxes; /* [atoms, 3], which it sums */
    ls_schedule schedule;   /* a part for each half of the routine, and one more for each exchange */
    ls_exchange_point *exchange_points;
    size_t exchange_count;
    ls_address *temporaries;
    size_t temporary_capacity;
} ls_wave_plan;

/* Room for so many rows, and for those that dynamics may add. */
static inline size_t ls_with_margin(size_t rows) {
    return rows + ls_max_size(ls_min_size(rows / 8, 1 << 15), rows / 32);
}

/* Whether a wave should be lean, given the `bytes` that it would take otherwise. `large_bytes` is
 * LS_LARGE_FRAME_MB, or SIZE_MAX if that is not set. Several frames that do not fit together are not made
 * lean, since it is quicker to split them into two waves. */
bool ls_wave_is_lean(const size_t rows[LS_ROW_KINDS], size_t bytes, size_t large_bytes, size_t available);

/* A zeroed one may be released, and so may one that has failed. */
ls_status ls_wave_plan_start(ls_wave_plan *plan, const ls_model *model, const ls_routine *routine);
void ls_wave_plan_release(ls_wave_plan *plan);

/* Whether each of its convolutions has tables for all the wave's pairs. */
bool ls_wave_plan_reads_only_tables(const ls_wave_plan *plan, const ls_model_layout *layout);

/* Lays it out for its capacity and levels, and lists its jobs. The schedule is then to be finished. */
ls_status ls_wave_plan_make(ls_wave_plan *plan, const ls_model_layout *layout);

/* At most what a plan of the same levels would take, with room for these rows. SIZE_MAX if a kernel could not
 * number their items. */
size_t ls_wave_plan_bytes(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS]);

/* LS_ERR_MEMORY for rows that take more than is available, with the number of atoms that would not. */
ls_status ls_wave_plan_refuse(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS],
                              const ls_device *device, size_t available);

ls_wave ls_wave_of_plan(const ls_wave_plan *plan, ls_buffer *work, const size_t rows[LS_ROW_KINDS]);

#endif
