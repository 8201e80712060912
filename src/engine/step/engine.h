/* The engine's own state.
 *
 * declare.c, start.c and groups.c build it. engine.c takes the steps, with prepare.c for what units read,
 * terms.c for what they add, gradients.c for what the optimizer gets, and weights.c for what comes back.
 * group_tasks.c deals the groups to threads. devices.c keeps the state on devices, and device_step.c takes
 * steps there. */
#ifndef LS_ENGINE_STEP_ENGINE_H
#define LS_ENGINE_STEP_ENGINE_H

#include "base/text.h"
#include "engine/device/replica.h"
#include "engine/device_model.h"
#include "engine/optim/optimizer.h"
#include "engine/optim/scaler.h"
#include "engine/step/extras.h"
#include "engine/strategy/flow.h"
#include "engine/strategy/strategy.h"

typedef enum {
    LS_DECLARING,
    LS_BROKEN, /* setting up failed */
    LS_BETWEEN_STEPS,
    LS_ADDING,
    LS_REDUCED,
} ls_phase;

typedef struct {
    size_t parameter; /* its place among the optimizer's, or LS_NONE if it is derived */
    size_t group_count;
    size_t stage;
} ls_tensor_role;

typedef struct {
    ls_group_options options;
    const void **values, **derived; /* the callbacks' arguments */
    void **gradients;
    size_t end_element; /* where it ends, if this rank's groups lay end to end with their parameters */
    size_t owner;       /* the rank that owns all of it, or LS_NONE */
    bool owned;         /* this rank pulls it back */
    bool active;        /* it got a term in this step */

    /* These are set if its owner may prepare it for all ranks. */
    size_t prepared_bytes;
    void (*save)(void *context, size_t group, void *bytes);
    void (*load)(void *context, size_t group, const void *bytes);
    char *prepared; /* in the owner's shared memory, or NULL if every rank prepares it after all */
} ls_group;

/* One group's gradient of a parameter. */
typedef struct ls_share {
    size_t group, member; /* the parameter is that one of the group's */
    void *gradient;
    struct ls_share *next;
} ls_share;

/* Where a parameter's gradient and its weights in use come from. */
typedef struct {
    size_t tensor;
    ls_share *shares; /* in group order */
    void *total;      /* for when there are several sources */
    bool reported;    /* a warning has said that it got no gradient */
    const void *in_use;
    void *gathered; /* a set of weights that is held in shards, while it is in use */
} ls_sources;

/* A gradient's buffer outside the ring. */
typedef struct ls_loan {
    char *bytes;
    size_t size;
    bool lent;
    struct ls_loan *next;
} ls_loan;

typedef struct {
    ls_pool pool;
    ls_loan *loans;
} ls_lender;

/* How much of the state on the host is up to date. */
typedef enum { LS_HOST_HAS_ALL, LS_HOST_HAS_WEIGHTS, LS_HOST_HAS_NOTHING } ls_host_holding;

typedef struct {
    ls_device_model model;
    bool are_in_job; /* some rank has one, so every rank keeps the whole state */

    /* Units are dealt to hands: devices, and ranks that have none. Only set if some rank has one. */
    size_t first_hand, hand_count;

    /* These are set at the first step on devices. */
    ls_arena arena;
    ls_replica *replicas;
    bool are_open, have_state;
    ls_host_holding host;
    size_t *values, *sums, **shares; /* as in ls_device_tensors */
    bool *is_frozen;                 /* [tensors] */
    char **host_sums;                /* [tensors] */
    int64_t *sources;                /* for ls_replica_measure() */

    /* These describe the latest step. */
    bool take_step;
    bool keep_sums; /* its terms met on one device, and have been pulled back there already */
} ls_engine_devices;

struct ls_engine {
    ls_pool pool;
    ls_world *world;
    ls_isa isa;
    ls_phase phase;

    ls_sum_tensor *tensors;
    ls_tensor_role *roles;
    size_t tensor_count, tensor_capacity, role_capacity;
    ls_sources *sources; /* by parameter */
    size_t source_capacity;
    ls_group *groups;
    size_t group_count, group_capacity;
    atomic_bool *groups_taken; /* by a thread, in the present sweep */
    char *relay; /* the shares of parameters whose groups may have other owners than they have */
    size_t relay_bytes;
    ls_byte_span *buffers;
    size_t buffer_count, buffer_capacity;
    char *buffer_message;
    ls_extras extras;
    size_t stage_count, stage;
    ls_text declarations; /* a line for each, for ranks to compare */

    ls_strategy_options strategy;
    ls_wire_format gradient_format, weight_format;
    ls_scaler scaler;
    ls_optimizer optimizer;
    ls_layout layout;
    bool replicated; /* this rank, like all, updates every element */
    ls_engine_devices devices;

    /* From the first step on. */
    bool trains;
    ls_sum *sum;
    ls_flow flow;
    ls_lender *lenders;  /* [threads] */
    ls_shared *prepared; /* where owners leave their groups' working weights */
    bool shares_preparing;
    bool withholds; /* some parameters have moved at their owners alone */

    /* This step. */
    size_t expected_terms;     /* or LS_NONE */
    atomic_size_t *terms;      /* [tensors], since they were expected */
    _Atomic ls_status failure; /* the first that a unit's call had */
    char failure_message[LS_ERROR_CAPACITY];
    bool overflowed;
    ls_norm norm, *norms; /* of all the gradients, and [ranks] of each one's shard */
    size_t *unused, unused_count;

    bool has_best;
    uint8_t vote, highest_vote;
};

/* NULL unless the tensor is a parameter. */
static inline const ls_parameter *ls_engine_parameter(const ls_engine *engine, size_t tensor) {
    if (tensor >= engine->tensor_count || engine->roles[tensor].parameter == LS_NONE) return NULL;
    return &engine->optimizer.parameters[engine->roles[tensor].parameter];
}

/* LS_ERR_ARG, naming `call`, unless the engine is in that phase. */
ls_status ls_engine_expect(const ls_engine *engine, ls_phase phase, const char *call);

/* Collective. The same, but if any rank is out of order or makes another call, all fail. */
ls_status ls_engine_enter(ls_engine *engine, ls_phase phase, const char *call);

/* Local. Sets each tensor's cluster, so that what one pullback needs stays together. */
ls_status ls_engine_cluster_groups(const ls_engine *engine, ls_tensor_traits *traits);

/* Local, once there is a layout. */
ls_status ls_engine_allocate_groups(ls_engine *engine);

/* Collective. Sets up the sums, the ring, the masters and the averages, unless that has been done. */
ls_status ls_engine_set_up_training(ls_engine *engine);

/* Collective, as part of that. Finds the groups that one rank can prepare for all. */
ls_status ls_engine_place_prepared(ls_engine *engine);

/* Whether steps can do without the parameter's values on any other rank. */
bool ls_engine_is_read_by_owner_alone(const ls_engine *engine, size_t parameter);

/* Local. Calls `work` with each group's index, on the rank's threads. One thread goes from last to first. */
void ls_engine_run_groups(const ls_engine *engine, void (*work)(void *context, size_t group), void *context);

/* Collective if it is `for_step`. Prepares the groups from the weights in use. */
ls_status ls_engine_prepare(ls_engine *engine, bool for_step);

/* Collective. ls_engine_begin_step(), for units that run on the rank's threads or else on its devices. */
ls_status ls_engine_open_step(ls_engine *engine, bool on_devices);

/* Passes an outcome on, and keeps the step's first failure for ls_engine_reduce(). */
ls_status ls_engine_note(ls_engine *engine, ls_status status);

/* Local. Readies a step for the units' calls. */
void ls_engine_open_terms(ls_engine *engine);

/* Local, once the tensors' uses are known. */
void ls_engine_mark_active_groups(ls_engine *engine);

/* Collective. From the sum's results to each parameter's gradient. One that is not finite fails all. */
ls_status ls_engine_assemble_gradients(ls_engine *engine);

/* Collective. Brings the parameters' `values` up to date within each stage: `all`, or those that moved and
 * that the next step reads. */
ls_status ls_engine_publish(ls_engine *engine, bool all);

/* Collective. Puts in use a set of weights that is whole on this rank. */
ls_status ls_engine_put_in_use(ls_engine *engine, ls_weights which);

/* Copy the buffers into `buffer_message`, whose size the first returns, and back. */
size_t ls_engine_pack_buffers(ls_engine *engine);
void ls_engine_unpack_buffers(ls_engine *engine);

/* Collective. Copies the buffers of that world's first rank over the others'. */
ls_status ls_engine_share_buffers(ls_engine *engine, ls_world *world);

/* devices.c */

/* Local. Gives the devices the state, unless they have it. The first call compiles and allocates. */
ls_status ls_engine_send_state(ls_engine *engine);

/* Bring the host's state up to date, as far as is `wanted`. The first is local, and the second collective. */
ls_status ls_engine_fetch_own_state(ls_engine *engine, ls_host_holding wanted);
ls_status ls_engine_fetch_state(ls_engine *engine, ls_host_holding wanted);

/* Collective. Fetches a parameter's gradient, if the latest step left it on a device. */
ls_status ls_engine_fetch_gradient(ls_engine *engine, size_t parameter, void *whole);

/* Says that the state on the host is the newest. */
void ls_engine_outdate_devices(ls_engine *engine);

void ls_engine_release_devices(ls_engine *engine);

/* device_step.c */

/* Local, in a step that is open on devices, before the next two. */
ls_status ls_engine_ready_devices(ls_engine *engine);

/* Local; threads may call for different devices at once. Queues a device's share of the step. */
ls_status ls_engine_queue_units(ls_engine *engine, size_t device, const ls_unit *units, size_t count);

/* After that device's wait. LS_ERR_NUMERIC if a term was not finite, with its unit's place in *unit. */
ls_status ls_engine_check_device_terms(ls_engine *engine, size_t device, size_t *unit);

/* Local, once the ranks have summed. Leaves the gradients on every device, and their norm in the engine. */
ls_status ls_engine_assemble_on_devices(ls_engine *engine);

/* Local. It only queues, so a failure shows at the next wait: before anything that rests on the update. */
void ls_engine_update_on_devices(ls_engine *engine);

#endif
