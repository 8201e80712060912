/* One device's copy of the weights and the optimizer's state, and its part in a step:
 *
 *     clear_terms, add_terms ..., [take_sums of all devices and ranks], measure, update
 *
 * Calls only queue work. What they fetch is there after the device's next wait. */
#ifndef LS_ENGINE_DEVICE_REPLICA_H
#define LS_ENGINE_DEVICE_REPLICA_H

#include "base/device/device.h"
#include "engine/device/arena.h"

typedef enum {
    LS_ADD_TERMS,
    LS_GATHER_GRADIENTS,
    LS_DESCEND,
    LS_MUON_BEGIN, /* Muon's come last */
    LS_MUON_NORMALIZE,
    LS_MUON_MULTIPLY,
    LS_MUON_MOVE,
    LS_ENGINE_KERNELS
} ls_engine_kernel;

typedef struct {
    /* The caller sets these. */
    ls_device *device;
    const ls_arena *arena;
    const bool *is_frozen; /* [tensors]; their terms are passed over */
    ls_sum *host_sum;      /* which takes what is handed over */
    size_t worker;         /* of that sum */

    ls_buffer *buffer;
    ls_kernel *kernels[LS_ENGINE_KERNELS];
    char *table; /* on its way to the device */

    size_t *term_counts; /* [tensors], since the last handing over */
    size_t *cursors;     /* [tensors], scratch */
    size_t rows, first_held_row;
    bool keeps_sums; /* nothing has to be handed over, so it rounds its own totals */
    bool has_all_terms;

    int32_t *faults; /* as fetched */
    bool may_have_faults;
    double *squares;
} ls_replica;

/* replica.c */

/* Compiles the kernels and makes the buffer. Release the replica even if this fails. */
ls_status ls_replica_open(ls_replica *replica, ls_pool *pool);
void ls_replica_release(ls_replica *replica);

void ls_replica_send_state(const ls_replica *replica);

/* Into the optimizer's arrays: the raw and the averaged weights, and the rest. */
void ls_replica_fetch_weights(const ls_replica *replica);
void ls_replica_fetch_moments(const ls_replica *replica);

void ls_replica_fetch_gradient(const ls_replica *replica, size_t parameter, void *whole);

/* terms.c */

/* `is_alone` says that no other device or rank has terms. */
void ls_replica_clear_terms(ls_replica *replica, bool is_alone);

/* As ls_engine_add_device_terms(). After the last, the sums are rounded or else handed over, and the faults
 * are fetched. */
ls_status ls_replica_add_terms(ls_replica *replica, const ls_buffer *terms, const size_t *places,
                               size_t count, bool is_last);

/* After a wait. LS_ERR_NUMERIC if a term was not finite, with the first such unit's place in *row. */
ls_status ls_replica_check_terms(ls_replica *replica, size_t *row);

/* sums[tensors] are NULL or have ls_tensor_aligned_bytes(). */
void ls_replica_take_sums(const ls_replica *replica, char *const *sums);

/* descent.c */

/* Adds up each parameter's gradient, and fetches the parts of the norm. Parameter p has the places
 * sources[sources[p]] up to sources[sources[p + 1]], in the order of their sum. */
void ls_replica_measure(ls_replica *replica, const int64_t *sources);

/* After a wait. */
ls_norm ls_replica_norm(const ls_replica *replica);

/* After ls_optimizer_count_step(), and in the same floating-point modes. */
void ls_replica_update(ls_replica *replica);

#endif
