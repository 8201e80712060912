/* A container or a job may see every core of its host and all its memory, and yet be allowed only a part. */
#ifndef LS_BASE_QUOTA_H
#define LS_BASE_QUOTA_H

#include <stddef.h>

/* These read the limits of this process's control group and those above it, under cgroup v1 or v2. `root`
 * goes before /proc and /sys: it is "" but in tests. */

/* The tightest CPU quota, rounded up to whole cores. SIZE_MAX if there is none. */
size_t ls_quota_in_cores(const char *root);

/* The bytes that the process can still take: the least of what its groups, the machine with its swap, and its
 * own limits on address space and data leave. Cached files count as free. SIZE_MAX if nothing says. */
size_t ls_memory_left(const char *root);

#endif
