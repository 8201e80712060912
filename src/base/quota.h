/* A container or a job may see every core of its host, and yet be allowed the time of only a few. */
#ifndef LS_BASE_QUOTA_H
#define LS_BASE_QUOTA_H

#include <stddef.h>

/* The tightest CPU quota of this process's control group and those above it, under cgroup v1 or v2, rounded
 * up to whole cores. SIZE_MAX if there is none. `root` goes before /proc and /sys: it is "" but in tests. */
size_t ls_quota_in_cores(const char *root);

#endif
