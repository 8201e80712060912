/* The reader of DeePMD's systems. Each is a folder, with its arrays as text or in sets of NumPy files. */
#ifndef LS_DATA_CONTAINERS_DEEPMD_H
#define LS_DATA_CONTAINERS_DEEPMD_H

#include "data/records.h"

bool ls_is_deepmd(const char *folder);
ls_status ls_deepmd_read(const char *folder, const ls_read_options *options, ls_reading *reading);

/* For the row of formats.h. */
void ls_deepmd_list_sources(const char *folder, ls_text *paths);

#endif
