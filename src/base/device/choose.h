/* Which devices a rank computes on. None means the CPU. */
#ifndef LS_BASE_DEVICE_CHOOSE_H
#define LS_BASE_DEVICE_CHOOSE_H

#include "base/device/device.h"

enum { LS_MOST_DEVICES = 64 }; /* of one driver; a set of them is the bits of a uint64_t */

/* auto, cpu, cuda[:N] or opencl[:N]. A zeroed one is auto. */
typedef struct {
    enum { LS_WISH_AUTO, LS_WISH_CPU, LS_WISH_DRIVER, LS_WISH_DEVICE } kind;
    ls_driver driver;
    size_t index;
} ls_device_wish;

/* Reads `flag`, or if that is NULL then LS_DEVICE. With neither, *wish stays as it is. */
ls_status ls_device_wish_read(const char *flag, ls_device_wish *wish);

/* Ranks of one node share their devices if this is the same for them: they have the same wish, and the
 * variables that hide GPUs say the same. */
uint64_t ls_device_view(ls_device_wish wish);

/* Where a rank stands among those that share its devices. */
typedef struct {
    size_t place, sharers; /* this rank among those of its node that have its view */
    size_t wanted;         /* how many they should use together, if that is more than one each */
    uint64_t listed;       /* the numbers to keep to, if any of them is there */
    double timeout;        /* for ls_device_set_timeout() */
} ls_device_seat;

typedef struct {
    ls_device *list[LS_MOST_DEVICES];
    size_t count;
    char notice[1024]; /* why `auto` passed over a GPU, or "" */
} ls_devices;

/* The set that a rank takes of those that are `usable`, which must not be empty. */
uint64_t ls_device_share(uint64_t usable, const ls_device_seat *seat);

/* Opens and tests the rank's devices. Only a wish that names a driver can fail, and then none is open. */
ls_status ls_devices_open(ls_device_wish wish, const ls_device_seat *seat, ls_devices *devices);
void ls_devices_close(ls_devices *devices);

/* Opens one device if it gives the CPU's bits. The error says where it does not. */
ls_status ls_device_open_tested(ls_driver driver, size_t index, double timeout, ls_device **out);

#endif
