#include "base/device/choose.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "base/device/cache.h"
#include "base/device/self_test.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/variable.h"

/* The drivers heed these themselves. Slurm sets them for the GPUs that it grants. */
static const char *const visibility_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                   "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};

static bool parse_driver(const char *text, ls_driver driver, ls_device_wish *wish) {
    if (!ls_starts_with(text, ls_driver_name(driver))) return false;
    const char *rest = text + strlen(ls_driver_name(driver));
    *wish = (ls_device_wish){*rest ? LS_WISH_DEVICE : LS_WISH_DRIVER, .driver = driver};
    if (*rest != ':') return *rest == '\0';

    const size_t digits = strspn(++rest, "0123456789");
    wish->index = strtoul(rest, NULL, 10);
    return digits > 0 && digits < 10 && rest[digits] == '\0';
}

ls_status ls_device_wish_read(const char *flag, ls_device_wish *wish) {
    const char *text = flag ? flag : ls_variable("LS_DEVICE");
    if (!text) return LS_OK;

    *wish = (ls_device_wish){.kind = strcmp(text, "cpu") == 0 ? LS_WISH_CPU : LS_WISH_AUTO};
    if (ls_is_among(text, " auto cpu ") || parse_driver(text, LS_CUDA, wish) ||
        parse_driver(text, LS_OPENCL, wish))
        return LS_OK;
    return ls_fail(LS_ERR_INPUT, "%s must be auto, cpu, cuda, cuda:N, opencl or opencl:N, not '%s'",
                   flag ? "the device" : "LS_DEVICE", text);
}

uint64_t ls_device_view(ls_device_wish wish) {
    ls_digest view = {.high = (wish.index << 8) + ((uint64_t)wish.driver << 4) + wish.kind};
    for (size_t i = 0; i < LS_COUNT(visibility_variables); i++) {
        const char *value = ls_variable(visibility_variables[i]);
        view = ls_digest_of(value ? value : "", value ? strlen(value) : 0, view);
    }
    return view.high;
}

uint64_t ls_device_share(uint64_t usable, const ls_device_seat *seat) {
    if (usable & seat->listed) usable &= seat->listed;
    const size_t present = (size_t)__builtin_popcountll(usable);
    const size_t used = ls_min_size(present, ls_max_size(seat->wanted, seat->sharers));

    /* If there are enough devices, they are dealt to the ranks in turn. Otherwise the ranks are dealt to
     * the devices. Each round of the loop takes the lowest device out of `usable`. */
    const size_t period = ls_min_size(used, seat->sharers);
    uint64_t mine = 0;
    for (size_t k = 0; k < used; k++, usable &= usable - 1)
        if (k % period == seat->place % period) mine |= usable & -usable;
    return mine;
}

static ls_status refuse_lack(const ls_device_info *info) {
    return ls_fail(LS_ERR_INPUT, "%s lacks %s, so it cannot give the CPU's results", info->title,
                   info->lacks);
}

ls_status ls_device_open_tested(ls_driver driver, size_t index, double timeout, ls_device **out) {
    *out = NULL;
    ls_device_info info;
    LS_CHECK(ls_device_describe(driver, index, &info));
    if (info.lacks) return refuse_lack(&info);

    LS_CHECK(ls_device_open(driver, index, out));
    ls_device_set_timeout(*out, timeout);
    const ls_status status = ls_device_self_test(*out);
    if (status != LS_OK) {
        ls_device_close(*out);
        *out = NULL;
    }
    return status;
}

/* Finds the driver's GPUs, or its other devices if it has no GPU and none is needed. It fails if there are
 * such devices, but none of them can give the CPU's bits. */
static ls_status find_usable(ls_driver driver, size_t count, bool needs_gpu, uint64_t *usable) {
    *usable = 0;
    ls_status status = LS_OK;
    for (size_t index = 0; index < ls_min_size(count, LS_MOST_DEVICES); index++) {
        ls_device_info info;
        LS_CHECK(ls_device_describe(driver, index, &info));
        needs_gpu |= info.is_gpu;
        if (needs_gpu && !info.is_gpu) break;

        if (info.lacks)
            status = refuse_lack(&info);
        else
            *usable |= (uint64_t)1 << index;
    }
    return *usable ? LS_OK : status;
}

static ls_status open_share(ls_driver driver, size_t count, bool needs_gpu, const ls_device_seat *seat,
                            ls_devices *devices) {
    uint64_t usable;
    LS_CHECK(find_usable(driver, count, needs_gpu, &usable));

    for (uint64_t rest = usable ? ls_device_share(usable, seat) : 0; rest; rest &= rest - 1) {
        const size_t index = (size_t)__builtin_ctzll(rest);
        const ls_status status =
            ls_device_open_tested(driver, index, seat->timeout, &devices->list[devices->count]);
        if (status != LS_OK) {
            ls_devices_close(devices);
            return status;
        }
        devices->count++;
    }
    return LS_OK;
}

/* Whether this process may open any GPU's device file. That is cheap to ask, whereas OpenCL loads every
 * driver that is installed, and a driver for CPUs loads all of LLVM. */
static bool has_gpu_nodes(void) {
    glob_t nodes;
    if (glob("/dev/{nvidiactl,kfd,dxg,dri/renderD*}", GLOB_BRACE | GLOB_NOSORT, NULL, &nodes) != 0)
        return false;

    bool found = false;
    for (size_t i = 0; i < nodes.gl_pathc; i++)
        found |= access(nodes.gl_pathv[i], R_OK | W_OK) == 0;
    globfree(&nodes);
    return found;
}

/* An empty CUDA_VISIBLE_DEVICES, or -1, is how people ask for no GPU, even if theirs is not NVIDIA's. */
static bool are_gpus_hidden(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible && (*visible == '\0' || *visible == '-');
}

/* Not every cluster hides the GPUs of other people's jobs. */
static bool is_slurm_job_without_gpus(void) {
    if (!ls_variable("SLURM_JOB_ID") || ls_variable("SLURM_GPUS_ON_NODE")) return false;
    for (size_t i = 0; i < LS_COUNT(visibility_variables); i++)
        if (ls_variable(visibility_variables[i])) return false;
    return true;
}

/* Keeps the first reason why a GPU was passed over. */
static void try_gpus(ls_driver driver, const ls_device_seat *seat, ls_devices *devices, ls_text *reason) {
    size_t count;
    ls_status status = ls_device_count(driver, &count);
    if (status == LS_ERR_INPUT) return; /* no driver or no device, which is not worth a notice */

    if (status == LS_OK && is_slurm_job_without_gpus()) {
        uint64_t usable;
        if (find_usable(driver, count, true, &usable) == LS_OK && usable)
            status = ls_fail(LS_ERR_INPUT, "this Slurm job was granted no GPU (ask for some with --gpus)");
    } else if (status == LS_OK) {
        status = open_share(driver, count, true, seat, devices);
    }

    if (status != LS_OK && reason->length == 0) ls_text_printf(reason, "%s", ls_last_error());
}

static void open_any_gpus(const ls_device_seat *seat, ls_devices *devices) {
    if (are_gpus_hidden()) return;

    ls_text reason = {0};
    try_gpus(LS_CUDA, seat, devices, &reason);
    if (devices->count == 0 && has_gpu_nodes()) try_gpus(LS_OPENCL, seat, devices, &reason);

    if (reason.length)
        snprintf(devices->notice, sizeof devices->notice, "using %s: %s",
                 devices->count ? "OpenCL" : "the CPU", reason.bytes);
    ls_text_release(&reason);
}

ls_status ls_devices_open(ls_device_wish wish, const ls_device_seat *seat, ls_devices *devices) {
    *devices = (ls_devices){0};
    if (wish.kind == LS_WISH_AUTO) {
        open_any_gpus(seat, devices);
    } else if (wish.kind == LS_WISH_DRIVER) {
        size_t count;
        LS_CHECK(ls_device_count(wish.driver, &count));
        LS_CHECK(open_share(wish.driver, count, false, seat, devices));
    } else if (wish.kind == LS_WISH_DEVICE) {
        LS_CHECK(ls_device_open_tested(wish.driver, wish.index, seat->timeout, devices->list));
        devices->count = 1;
    }
    return LS_OK;
}

void ls_devices_close(ls_devices *devices) {
    while (devices->count)
        ls_device_close(devices->list[--devices->count]);
}
