#include "engine/checkpoint/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NAME_FORMAT LS_STEP_NAME_START "%09zu.ckpt"

static size_t steps_in_name(const char *name) {
    if (strncmp(name, LS_STEP_NAME_START, strlen(LS_STEP_NAME_START)) != 0) return SIZE_MAX;
    const size_t steps = strtoull(name + strlen(LS_STEP_NAME_START), NULL, 10);
    char expected[LS_STEP_NAME_CAPACITY];
    snprintf(expected, sizeof expected, NAME_FORMAT, steps);
    return strcmp(name, expected) == 0 ? steps : SIZE_MAX;
}

static const char *separator_after(const char *folder) {
    return folder[strlen(folder) - 1] == '/' ? "" : "/";
}

static int by_steps(const void *a, const void *b) {
    const size_t first = ((const ls_listed_file *)a)->steps, second = ((const ls_listed_file *)b)->steps;
    return (first > second) - (first < second);
}

ls_status ls_listing_read(ls_listing *listing, const char *folder) {
    DIR *stream = opendir(folder);
    if (!stream) return ls_fail(LS_ERR_IO, "cannot list the folder %s: %s", folder, strerror(errno));

    ls_status status = LS_OK;
    for (const struct dirent *item = readdir(stream); item; item = readdir(stream)) {
        LS_TRY(LS_RESERVE(listing->files, listing->capacity, listing->count + 1));
        const char *path =
            ls_pool_format(&listing->pool, "%s%s%s", folder, separator_after(folder), item->d_name);
        if (!path) LS_TRY(LS_ERR_MEMORY);
        const size_t steps = steps_in_name(item->d_name);
        listing->files[listing->count++] = (ls_listed_file){path, strrchr(path, '/') + 1, steps};
        listing->numbered += steps != SIZE_MAX;
    }

    if (listing->count) qsort(listing->files, listing->count, sizeof *listing->files, by_steps);
done:
    closedir(stream);
    return status;
}

void ls_listing_release(ls_listing *listing) {
    free(listing->files);
    ls_pool_release(&listing->pool);
}

void ls_step_path(char *path, const char *folder, size_t steps) {
    snprintf(path, strlen(folder) + LS_STEP_NAME_CAPACITY, "%s%s" NAME_FORMAT, folder,
             separator_after(folder), steps);
}
