/* A container or a job may see every core of its host and all its memory, and yet be allowed only a part. */
#ifndef LS_BASE_QUOTA_H
#define LS_BASE_QUOTA_H

#include <stddef.h>

/* These read the limits of this process's control group and of those above it, under cgroup v1 or v2.
 * `root` is put before /proc and /sys, and is "" except in tests. */

/* The tightest CPU quota, rounded up to whole cores. SIZE_MAX if there is none. */
size_t ls_quota_in_cores(const char *root);

/* The bytes that the process can still take. That is the least of what is left in its control groups, on
 * the machine with its swap, and under its own limits on address space and data. Cached files count as
 * free. SIZE_MAX if none of these is known. */
size_t ls_memory_left(const char *root);

#endif
