#include "base/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

/* The first or second number after `key`, on the first line of a file that starts with it. It is 0 or less
 * where there is none, and where there is no limit: "max" or -1. */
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

/* What a group's folder allows, or SIZE_MAX. */
typedef size_t (*allowance)(const char *folder, bool is_version_1);

static size_t least_of_group(const char *root, const char *mount, const char *group, allowance allowed) {
    char folder[PATH_MAX];
    const size_t top =
        (size_t)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, *mount ? "/" : "", mount);
    if (top >= sizeof folder) return SIZE_MAX;

    /* A container may have only its own part of the tree mounted, while the group's path is the host's. */
    for (; *group; group = strchrnul(group + 1, '/')) {
        snprintf(folder + top, sizeof folder - top, "%s", group);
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

/* Version 2 lists no controllers, and has one tree for all. NULL for a tree of version 1 that lacks ours. */
static const char *mount_of(char *controllers, const char *wanted) {
    if (!*controllers) return "";
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0) return wanted;
    return NULL;
}

static size_t least_of_groups(const char *root, const char *controller, allowance allowed) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups) return SIZE_MAX;

    size_t least = SIZE_MAX;
    while (fgets(line, sizeof line, groups)) { /* number:controllers:path */
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n"), *mount = group ? mount_of(controllers, controller) : NULL;
        if (mount) least = ls_min_size(least, least_of_group(root, mount, group, allowed));
    }
    fclose(groups);
    return least;
}

/* A group has so many microseconds of CPU time in each period. */
static size_t cores_of(const char *folder, bool is_version_1) {
    const long long quota = read_number(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", "", 0);
    const long long period =
        read_number(folder, is_version_1 ? "cpu.cfs_period_us" : "cpu.max", "", !is_version_1);
    return quota > 0 && period > 0 ? ls_divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

size_t ls_quota_in_cores(const char *root) {
    return least_of_groups(root, "cpu", cores_of);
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
    size_t left = least_of_groups(root, "memory", memory_of);
    if (kilobytes > 0)
        left =
            ls_min_size(left, 1024 * (size_t)(kilobytes + read_number(root, "proc/meminfo", "SwapFree:", 0)));

    left = ls_min_size(left, left_by_own_limit(root, RLIMIT_AS, "VmSize:"));
    return ls_min_size(left, left_by_own_limit(root, RLIMIT_DATA, "VmData:"));
}
