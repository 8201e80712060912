#include "potential/device/ghosts.h"

ls_status ls_device_ghosts_expect(ls_device_ghosts *self, const ls_listed_domain *domain,
                                  const ls_wave_plan *plan, ls_dtype dtype) {
    size_t width = 0;
    for (size_t k = 0; k < plan->exchange_count; k++)
        width = ls_max_size(width, plan->exchange_points[k].width);

    self->domain = domain;
    self->dtype = dtype;
    return LS_RESERVE(self->rows, self->capacity,
                      domain->system.atom_count * width * ls_dtype_size(dtype) + 1);
}

void ls_device_ghosts_release(ls_device_ghosts *self) {
    free(self->rows);
}

/* Going forward the host reads the owned rows, and in reverse the ghosts' too. It never needs the inner
 * atoms'. */
void ls_device_ghosts_fetch(ls_device_ghosts *self, const ls_exchange_point *point, const ls_buffer *work) {
    const ls_system *system = &self->domain->system;
    const size_t row_bytes = point->width * ls_dtype_size(self->dtype);
    const size_t start = self->domain->inner_count * row_bytes;
    const size_t end = (point->reverse ? system->atom_count : system->owned_count) * row_bytes;
    ls_buffer_download(self->rows + start, work, ls_offset_of(point->rows) + start, end - start);
}

void ls_device_ghosts_exchange(ls_device_ghosts *self, const ls_exchange_point *point, ls_buffer *work) {
    const ls_system *system = &self->domain->system;
    system->exchange(system->exchange_context, point->reverse, self->dtype, self->rows, point->width);

    const size_t row_bytes = point->width * ls_dtype_size(self->dtype);
    const size_t start = (point->reverse ? self->domain->inner_count : system->owned_count) * row_bytes;
    const size_t end = (point->reverse ? system->owned_count : system->atom_count) * row_bytes;
    ls_buffer_upload(work, ls_offset_of(point->rows) + start, self->rows + start, end - start);
}
