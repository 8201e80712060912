#include "data/meter.h"

#include <stdint.h>
#include <unistd.h>

#include "base/clock.h"

static const double SHARING_SECONDS = 0.1;

typedef struct {
    uint64_t done, total, in_bytes;
} shared_meter;

static ls_status (*watcher)(const ls_meter *meter);
static ls_meter enclosing;
static int shared_in = -1;
static double shared_at;

void ls_meter_set_watcher(ls_status (*watch)(const ls_meter *meter)) {
    watcher = watch;
}

void ls_meter_enclose(const ls_meter *outer) {
    enclosing = outer ? *outer : (ls_meter){0};
}

void ls_meter_share(int descriptor) {
    shared_in = descriptor;
}

ls_status ls_meter_report(ls_meter meter) {
    if (enclosing.doing) meter = enclosing;
    if (shared_in >= 0 && ls_now() - shared_at >= SHARING_SECONDS) {
        shared_at = ls_now();
        const shared_meter shared = {meter.done, meter.total, meter.in_bytes};
        (void)!pwrite(shared_in, &shared, sizeof shared, 0);
    }
    return watcher ? watcher(&meter) : LS_OK;
}

ls_status ls_meter_follow(int descriptor, const char *doing, const char *path) {
    shared_meter shared;
    if (pread(descriptor, &shared, sizeof shared, 0) != sizeof shared) shared = (shared_meter){0};
    return ls_meter_report(
        (ls_meter){doing, path, shared.done, shared.total, .in_bytes = shared.in_bytes != 0});
}
