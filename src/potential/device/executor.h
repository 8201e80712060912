/* Runs a potential on a device, a wave of frames at a time, with the bits that evaluator.h gives on the CPU.
 *
 * Calls only queue their work, unless they say otherwise. One thread uses an executor at a time, under our
 * floating-point modes. */
#ifndef LS_POTENTIAL_DEVICE_EXECUTOR_H
#define LS_POTENTIAL_DEVICE_EXECUTOR_H

#include "potential/device/record.h"
#include "potential/device/tensors.h"
#include "potential/device/wave.h"

typedef struct ls_device_executor ls_device_executor;

/* The most bytes of the device's that each may take. */
typedef struct {
    size_t wave_bytes, store_bytes;
} ls_device_budget;

/* Compiles the model's kernels. The model and the device must outlive the executor. With no device it can
 * only say how much memory it would need. */
ls_status ls_device_executor_create(const ls_model *model, ls_device *device, ls_device_executor **out);
void ls_device_executor_destroy(ls_device_executor *self); /* accepts NULL */

/* Memory */

/* What the model's working weights and tables take. */
size_t ls_device_model_bytes(const ls_device_executor *self);

/* What a wave with so many rows of each kind takes, while the radial tables stay as they are. */
ls_status ls_device_wave_bytes(ls_device_executor *self, const size_t rows[LS_ROW_KINDS], bool for_gradient,
                               size_t *bytes);

/* The most that it could come to take, whatever the tables do. */
ls_status ls_device_most_wave_bytes(ls_device_executor *self, const size_t rows[LS_ROW_KINDS],
                                    bool for_gradient, size_t *bytes);

/* Comes once, before the first wave. It allocates the store, and `first_wave_bytes` for waves. Those take
 * more when they need it, up to the budget. */
ls_status ls_device_executor_reserve(ls_device_executor *self, ls_device_budget budget,
                                     size_t first_wave_bytes);

/* Moves a record's bytes to the device for good, if the store has room. */
void ls_device_store(ls_device_executor *self, ls_frame_record *record);

/* Weights */

/* Uses the working weights that the model last prepared on the host. It sends them only if they are new. */
ls_status ls_device_use_host_weights(ls_device_executor *self);

/* Makes all the groups' working weights from a trainer's parameters. For radial tables it waits for the
 * device. */
ls_status ls_device_prepare(ls_device_executor *self, const ls_device_places *places);

/* Overwrites the gradients of every group that has a sum, for the weights of the last ls_device_prepare(). */
ls_status ls_device_pull_back(ls_device_executor *self, const ls_device_places *places);

/* Waves */

/* LS_ERR_MEMORY, with the atoms that would fit, if a record does not fit in a wave of its own. It reads only
 * the rows and the types, so an estimate of those will do. */
ls_status ls_device_admit(ls_device_executor *self, const ls_frame_record *outline, bool for_gradient);

/* Finds the energies and forces of the first few records: as many as fit, and at least one. It refuses that
 * one as ls_device_admit() does. */
ls_status ls_device_evaluate(ls_device_executor *self, const ls_frame_record *const *records, size_t count,
                             bool for_gradient, ls_wave *wave);

/* Once the wave's slopes are set: finds each frame's terms, in the wave's buffer. Sets their byte offsets in
 * places[frame * stride + derived], and LS_NOT_PLACED for the tensors that a frame does not touch. */
void ls_device_find_terms(ls_device_executor *self, const ls_frame_record *const *records, size_t *places,
                          size_t stride);

#endif
