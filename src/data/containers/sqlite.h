/* The reader of ASE's SQLite databases. */
#ifndef LS_DATA_CONTAINERS_SQLITE_H
#define LS_DATA_CONTAINERS_SQLITE_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_sqlite_starts(ls_span start);
ls_status ls_sqlite_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
