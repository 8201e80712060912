/* The arrays and the jobs of a wave that has room for so many rows of each kind. */
#ifndef LS_POTENTIAL_DEVICE_PLAN_H
#define LS_POTENTIAL_DEVICE_PLAN_H

#include "potential/device/convolution.h"
#include "potential/device/wave.h"

/* Where the forces' half stops for the domains to exchange rows[atoms, width], as ls_exchange does. */
typedef struct {
    ls_address rows;
    size_t width;
    bool reverse;
} ls_exchange_point;

/* The work buffer starts with a header, which the host writes for each wave: the extents of each kind of
 * rows, the frames, and the keys of each kind. The records that are not stored follow it. */
typedef struct {
    ls_pool pool;
    const ls_routine *routine;
    ls_convolution_arrays *convolutions; /* the caller sets their levels */
    size_t capacity[LS_ROW_KINDS];
    bool exchanges;      /* the caller sets it for a domain that has neighbours */
    bool is_given_graph; /* and this if other kernels write the header and the graph, with no records */
    bool has_flux; /* and this for the heat flux, with the routine that ls_runs_flux_routine() calls for */

    ls_arena arena;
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
} ls_wave_plan;

/* Room for so many rows, and for those that dynamics may add. */
static inline size_t ls_with_margin(size_t rows) {
    return rows + ls_max_size(ls_min_size(rows / 8, 1 << 15), rows / 32);
}

/* A zeroed one may be released, and so may one that has failed. */
ls_status ls_wave_plan_start(ls_wave_plan *plan, const ls_model *model, const ls_routine *routine);
void ls_wave_plan_release(ls_wave_plan *plan);

/* Lays it out for its capacity and levels, and lists its jobs. The schedule is then to be finished. */
ls_status ls_wave_plan_make(ls_wave_plan *plan, const ls_model_layout *layout);

/* At most what a plan of the same levels would take, with room for these rows. SIZE_MAX if a kernel could not
 * number their items. */
size_t ls_wave_plan_bytes(const ls_wave_plan *plan, const size_t rows[LS_ROW_KINDS]);

ls_wave ls_wave_of_plan(const ls_wave_plan *plan, ls_buffer *work, const size_t rows[LS_ROW_KINDS]);

#endif
