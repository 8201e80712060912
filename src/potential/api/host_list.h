/* A host's own neighbour list, kept from step to step. */
#ifndef LS_POTENTIAL_API_HOST_LIST_H
#define LS_POTENTIAL_API_HOST_LIST_H

#include "atoms/neighbours.h"
#include "lockstep/potential.h"
#include "potential/device/listed_domain.h"

/* A zeroed one is empty. */
typedef struct {
    ls_listed_pair *listed; /* each pair that has an owned atom, once, in the host's order */
    size_t listed_count, listed_capacity;
    size_t version;     /* how many lists it has made */
    ls_domain made_for; /* only its numbers are read; its size is 0 unless the list is whole */

    ls_pair *pairs; /* those that were within the cutoff when they were last measured */
    size_t pair_count, pair_capacity;
} ls_host_list;

static inline void ls_host_list_forget(ls_host_list *list) {
    list->made_for.size = 0;
}

/* Lists the domain's pairs, unless it has a list for a domain of the same counts. */
ls_status ls_host_list_take(ls_host_list *list, const ls_domain *domain);

/* Sets the list's `pairs`. It refuses a vector that is not finite, and two atoms on one spot. */
ls_status ls_host_list_measure(ls_host_list *list, const ls_domain *domain, double cutoff);

void ls_host_list_release(ls_host_list *list);

#endif
