/* liblmdb follows every offset in its file unchecked, so a damaged file would crash it. */
#ifndef LS_DATA_CONTAINERS_LMDB_CHECK_H
#define LS_DATA_CONTAINERS_LMDB_CHECK_H

#include "base/status.h"
#include "data/span.h"

/* Whether the library can walk the file's main database, and look keys up in it, without leaving the file. */
ls_status ls_lmdb_check(ls_span file);

#endif
