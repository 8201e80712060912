/* The reader of LMDB files, as ASE and nequip write them. */
#ifndef LS_DATA_CONTAINERS_LMDB_H
#define LS_DATA_CONTAINERS_LMDB_H

#include "data/records.h"
#include "data/xyz/lines.h"

bool ls_lmdb_starts(ls_span start);
ls_status ls_lmdb_read(ls_lines *lines, const ls_read_options *options, ls_reading *reading);

#endif
