/* All that decides a run's result, as named texts. Each checkpoint carries it, and only a run with the same
 * record may go on from there. docs/checkpoint-file.md has the format. */
#ifndef LS_RUN_FOLDER_RECORD_H
#define LS_RUN_FOLDER_RECORD_H

#include "base/text.h"
#include "potential/model.h"
#include "run/sets.h"

#define LS_RECORD_NOTE "run" /* its name in a checkpoint */

typedef struct ls_run_record ls_run_record;

/* Collective. `replayed` may have no frames. `start` is the model if its weights came from a file, or else
 * NULL. */
ls_status ls_record_create(ls_world *world, const ls_plan *plan, const ls_sets *sets,
                           const ls_subset *replayed, const ls_model *start, ls_run_record **out);
void ls_record_destroy(ls_run_record *record);

/* As JSON. It lasts as long as the record. */
const char *ls_record_text(const ls_run_record *record);

/* A short name, which is the same for records that do not differ. */
ls_phrase ls_record_fingerprint(const ls_run_record *record);

/* Appends an indented line for each of the first few ways in which `earlier`, a record's text, differs. */
ls_status ls_record_compare(const ls_run_record *record, const char *earlier, ls_text *differences);

/* Whether release 0.1.0 began the run whose record has this text, which may be NULL. */
bool ls_record_began_in_0_1(const char *text);

/* Whether that set of an earlier run was these frames, which have this fingerprint. */
bool ls_record_has_set(const char *earlier, ls_stage stage, size_t set, const ls_subset *frames,
                       uint64_t fingerprint);

#endif
