/* The jobs for each kind of call, but for convolutions and look-ups, which need a wave's own arrays. */
#ifndef LS_POTENTIAL_DEVICE_CALLS_H
#define LS_POTENTIAL_DEVICE_CALLS_H

#include "potential/device/binding.h"

void ls_add_jobs(const ls_binding *binding, const ls_call *call);

static inline void ls_add_jobs_of(const ls_binding *binding, const ls_calls *calls, size_t first,
                                  size_t end) {
    for (size_t k = first; k < end; k++)
        ls_add_jobs(binding, &calls->at[k]);
}

#endif
