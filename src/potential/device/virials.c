#include "potential/device/virials.h"

static size_t virial_bytes(const ls_wave_plan *plan) {
    return plan->capacity[LS_ATOM_ROWS] * sizeof(double[3][3]);
}

ls_status ls_device_virials_reserve(ls_device_virials *self, const ls_device_members *members,
                                    ls_purpose purpose) {
    const ls_wave_plan *plan = &members->at->plans[purpose];
    const size_t means = members->count > 1 ? plan->capacity[LS_PAIR_ROWS] : 0;
    const size_t bytes = virial_bytes(plan) + means * sizeof(double[3]);
    LS_CHECK(LS_RESERVE(self->values, self->capacity, 9 * plan->capacity[LS_ATOM_ROWS] + 1));
    if (self->buffer && bytes <= ls_buffer_bytes(self->buffer)) return LS_OK;

    ls_buffer_destroy(self->buffer);
    return ls_buffer_create(members->device, bytes, &self->buffer);
}

void ls_device_virials_release(ls_device_virials *self) {
    ls_buffer_destroy(self->buffer);
    free(self->values);
}

void ls_device_virials_add(ls_device_virials *self, const ls_device_neighbours *neighbours,
                           const ls_device_members *members, size_t member, ls_purpose purpose) {
    const ls_wave_plan *plan = &members->at[member].plans[purpose];
    const ls_argument lists = ls_buffer_argument(neighbours->buffer),
                      work = ls_buffer_argument(members->work), own = ls_buffer_argument(self->buffer);
    ls_argument gradients = {.bits = plan->gradients};

    if (members->count > 1) {
        const ls_argument means = {.bits = ls_address_in(LS_STORE_BUFFER, virial_bytes(plan))};
        LS_LAUNCH(neighbours->kernels[LS_KERNEL_AVERAGE_GRADIENTS],
                  ls_divide_up(plan->capacity[LS_PAIR_ROWS], LS_JOB_THREADS), lists, work, own, gradients,
                  means, ls_size_argument(members->count), ls_size_argument(member + 1 == members->count));
        gradients = means;
    }
    if (member > 0) return;

    const size_t atoms = (size_t)neighbours->lists.atom_count;
    LS_LAUNCH(neighbours->kernels[LS_KERNEL_SHARE_VIRIALS], ls_divide_up(atoms, LS_JOB_THREADS), lists, work,
              own, gradients, (ls_argument){.bits = ls_address_in(LS_STORE_BUFFER, 0)});
    ls_buffer_download(self->values, self->buffer, 0, atoms * sizeof(double[3][3]));
}
