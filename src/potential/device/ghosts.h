/* A domain's exchanges between layers, which its host makes. Only the rows of ghosts, and of the atoms that
 * may have ghosts elsewhere, cross the bus. */
#ifndef LS_POTENTIAL_DEVICE_GHOSTS_H
#define LS_POTENTIAL_DEVICE_GHOSTS_H

#include "potential/device/listed_domain.h"
#include "potential/device/plan.h"

/* A zeroed one is empty. */
typedef struct {
    const ls_listed_domain *domain;
    ls_dtype dtype;
    char *rows; /* [atoms, width], as the host sees them */
    size_t capacity;
} ls_device_ghosts;

/* Makes room for each of the plan's exchanges. The domain must last until they are made. */
ls_status ls_device_ghosts_expect(ls_device_ghosts *self, const ls_listed_domain *domain,
                                  const ls_wave_plan *plan, ls_dtype dtype);
void ls_device_ghosts_release(ls_device_ghosts *self);

/* Asks for the rows that the exchange reads. */
void ls_device_ghosts_fetch(ls_device_ghosts *self, const ls_exchange_point *point, const ls_buffer *work);

/* After the next wait: calls the host, and sends the rows that it has set. */
void ls_device_ghosts_exchange(ls_device_ghosts *self, const ls_exchange_point *point, ls_buffer *work);

#endif
