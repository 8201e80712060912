#include "data/collection/files.h"

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#include "base/log.h"

void ls_collection_release(ls_collection *collection) {
    free(collection->files.at);
    free(collection->inputs.at);
    free(collection->others.at);
    free(collection->empty.at);
    ls_pool_release(&collection->pool);
}

void ls_collection_announce(const ls_collection *c) {
    if (c->others.count)
        ls_log(LS_LOG_NOTICE,
               "%s: reading %zu of %zu files, and passing over %zu that %s not data, such as %s", c->name,
               c->files.count, c->files.count + c->others.count, c->others.count,
               c->others.count == 1 ? "is" : "are", c->others.at[0]);
    if (c->empty.count == 1) ls_log(LS_LOG_WARNING, "%s is empty", c->empty.at[0]);
    if (c->empty.count > 1)
        ls_log(LS_LOG_WARNING, "%s and %zu more are empty", c->empty.at[0], c->empty.count - 1);
}

const char *ls_collection_short_name(const ls_collection *collection, size_t file) {
    return collection->files.at[file] + collection->shared;
}

bool ls_collection_stat(const ls_collection *collection, struct stat *info) {
    uint64_t hash = 0;
    for (size_t file = 0; file < collection->files.count; file++) {
        const char *name = ls_collection_short_name(collection, file);
        hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    }

    *info = (struct stat){.st_mode = S_IFREG, .st_ino = hash};
    for (size_t k = 0; k < collection->inputs.count; k++) {
        struct stat own;
        if (stat(collection->inputs.at[k], &own) != 0) return false;
        const int64_t facts[] = {own.st_size,         (int64_t)own.st_ino, own.st_mtim.tv_sec,
                                 own.st_mtim.tv_nsec, own.st_ctim.tv_sec,  own.st_ctim.tv_nsec};
        info->st_ino += XXH3_64bits(facts, sizeof facts); /* a sum, since they are in no order */
        info->st_size += own.st_size;
        if (own.st_ctime > info->st_ctime) info->st_ctim = own.st_ctim;
    }
    return true;
}
