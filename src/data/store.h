/* Stores: large files, read once into a folder of this node, and mapped by every process that wants them.
 *
 * A store is named for its source and read options, appears whole by a rename, and is never changed, so one
 * that is mapped stays good whatever other jobs do. A lock only spares the others the work. */
#ifndef LS_DATA_STORE_H
#define LS_DATA_STORE_H

#include "data/records.h"

enum { LS_STORE_FROM_BYTES = 8 << 20 }; /* of the source */

/* Maps the store of `path`, after making it if it is absent, stale or damaged. The mapping stays empty if the
 * file is small or a pipe, or, with a warning, if no store can be written: the caller then reads the file. */
ls_status ls_store_open(ls_format_reader read, const char *path, const ls_read_options *options,
                        ls_mapping *mapping, ls_contents *contents);

void ls_store_close(ls_mapping *mapping);

#endif
