#include "base/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

/* Finds the first line of a file that starts with `key`, and returns the first number after it, or the
 * second if `word` is 1. The result is 0 or less if there is no such number, or if it means no limit, as
 * "max" and -1 do. */
static long long read_number(const char *folder, const char *name, const char *key, size_t word) {
    char path[PATH_MAX], line[128], *rest = NULL;
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
    if (!file) return 0;

    while (!rest && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0) rest = line + strlen(key);
    fclose(file);
    if (!rest) return 0;

    const long long first = strtoll(rest, &rest, 10);
    return word == 0 ? first : strtoll(rest, NULL, 10);
}

/* What the control group in `folder` allows, or SIZE_MAX. */
typedef size_t (*allowance)(const char *folder, bool is_version_1);

/* The least that a control group and those above it allow. */
static size_t least_of_cgroup(const char *root, const char *mount, const char *cgroup, allowance allowed) {
    char folder[PATH_MAX];
    const size_t top =
        (size_t)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, *mount ? "/" : "", mount);
    if (top >= sizeof folder) return SIZE_MAX;

    /* A container may have only its own part of the tree mounted, while the path is the one that the host
     * sees. So leading folders are dropped until the rest exists. */
    for (; *cgroup; cgroup = strchrnul(cgroup + 1, '/')) {
        snprintf(folder + top, sizeof folder - top, "%s", cgroup);
        if (access(folder, F_OK) == 0) break;
        folder[top] = '\0';
    }

    size_t least = SIZE_MAX;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = '\0';
        least = ls_min_size(least, allowed(folder, *mount));
    }
    return least;
}

/* The folder under /sys/fs/cgroup that has the `wanted` controller, or NULL if this line of version 1
 * lacks it. Version 2 lists no controllers, and has one tree for all. */
static const char *mount_of(char *controllers, const char *wanted) {
    if (!*controllers) return "";
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0) return wanted;
    return NULL;
}

static size_t least_of_cgroups(const char *root, const char *controller, allowance allowed) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *cgroups = fopen(line, "re");
    if (!cgroups) return SIZE_MAX;

    size_t least = SIZE_MAX;
    while (fgets(line, sizeof line, cgroups)) { /* number:controllers:path */
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *cgroup = strsep(&rest, "\n"), *mount = cgroup ? mount_of(controllers, controller) : NULL;
        if (mount) least = ls_min_size(least, least_of_cgroup(root, mount, cgroup, allowed));
    }

    fclose(cgroups);
    return least;
}

/* A control group may use `quota` microseconds of CPU time in each period. */
static size_t cores_of(const char *folder, bool is_version_1) {
    const long long quota = read_number(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", "", 0);
    const long long period =
        read_number(folder, is_version_1 ? "cpu.cfs_period_us" : "cpu.max", "", !is_version_1);
    return quota > 0 && period > 0 ? ls_divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

size_t ls_quota_in_cores(const char *root) {
    return least_of_cgroups(root, "cpu", cores_of);
}

static size_t left_of(size_t limit, long long used) {
    return limit - ls_min_size(limit, (size_t)used);
}

static size_t memory_of(const char *folder, bool is_version_1) {
    const long long limit = read_number(folder, is_version_1 ? "memory.limit_in_bytes" : "memory.max", "", 0);

    if (limit <= 0) return SIZE_MAX;
    return left_of((size_t)limit,
                   read_number(folder, "memory.stat", is_version_1 ? "total_rss " : "anon ", 0) +
                       read_number(folder, "memory.stat", is_version_1 ? "total_shmem " : "shmem ", 0));
}

static size_t left_by_own_limit(const char *root, int resource, const char *used) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
    return left_of(limit.rlim_cur, 1024 * read_number(root, "proc/self/status", used, 0));
}

size_t ls_memory_left(const char *root) {
    const long long kilobytes = read_number(root, "proc/meminfo", "MemAvailable:", 0);
    size_t left = least_of_cgroups(root, "memory", memory_of);
    if (kilobytes > 0)
        left =
            ls_min_size(left, 1024 * (size_t)(kilobytes + read_number(root, "proc/meminfo", "SwapFree:", 0)));

    left = ls_min_size(left, left_by_own_limit(root, RLIMIT_AS, "VmSize:"));
    return ls_min_size(left, left_by_own_limit(root, RLIMIT_DATA, "VmData:"));
}
