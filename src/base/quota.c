#include "base/quota.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

/* Where a version of cgroups keeps a group's microseconds of CPU time, and the period that they are for. */
typedef struct {
    const char *mount, *quota_file, *period_file;
    size_t period_word;
} hierarchy;

static const hierarchy VERSION_1 = {"/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us", 0};
static const hierarchy VERSION_2 = {"/sys/fs/cgroup", "cpu.max", "cpu.max", 1};

/* The first or second word of a file, as a number. It is 0 or less where there is no limit: "max" or -1. */
static long long read_word(const char *folder, const char *name, size_t word) {
    char path[PATH_MAX], line[64] = "", *rest = line;
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
    if (!file) return 0;
    (void)!fgets(line, sizeof line, file);
    fclose(file);

    const long long first = strtoll(line, &rest, 10);
    return word == 0 ? first : strtoll(rest, NULL, 10);
}

static size_t quota_of_group(const char *root, const hierarchy *kind, const char *group) {
    char folder[PATH_MAX];
    const size_t top = (size_t)snprintf(folder, sizeof folder, "%s%s", root, kind->mount);
    if (top >= sizeof folder) return SIZE_MAX;

    /* A container may have only its own part of the tree mounted, while the group's path is the host's. */
    for (; *group; group = strchrnul(group + 1, '/')) {
        snprintf(folder + top, sizeof folder - top, "%s", group);
        if (access(folder, F_OK) == 0) break;
        folder[top] = '\0';
    }

    size_t cores = SIZE_MAX;
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + top, '/')) {
        *end = '\0';
        const long long quota = read_word(folder, kind->quota_file, 0);
        const long long period = read_word(folder, kind->period_file, kind->period_word);
        if (quota > 0 && period > 0) cores = ls_min_size(cores, ls_divide_up((size_t)quota, (size_t)period));
    }
    return cores;
}

/* NULL for a hierarchy of version 1 that does not control CPU time. */
static const hierarchy *hierarchy_of(char *controllers) {
    if (!*controllers) return &VERSION_2;
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0) return &VERSION_1;
    return NULL;
}

size_t ls_quota_in_cores(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups) return SIZE_MAX;

    size_t cores = SIZE_MAX;
    while (fgets(line, sizeof line, groups)) { /* number:controllers:path */
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        const hierarchy *kind = group ? hierarchy_of(controllers) : NULL;
        if (kind) cores = ls_min_size(cores, quota_of_group(root, kind, group));
    }
    fclose(groups);
    return cores;
}
