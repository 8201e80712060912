/* Reading a collection's files as if they were one. */
#ifndef LS_DATA_COLLECTION_READ_H
#define LS_DATA_COLLECTION_READ_H

#include "data/records.h"

/* The ls_format_reader of options->collection. Each record gets its file and its number there. Facts are
 * summed, and a note that many files have is given once. All files are tried before a damaged one is refused.
 */
ls_status ls_collection_read(const char *path, const ls_read_options *options, ls_reading *reading);

#endif
