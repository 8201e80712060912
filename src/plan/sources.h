/* What the readers of the data section share. */
#ifndef LS_PLAN_SOURCES_H
#define LS_PLAN_SOURCES_H

#include "plan/sections.h"

/* Appends a source, which has no parts yet if it is to be split, to the plan. */
void ls_plan_add_source(ls_reader *reader, ls_plan *plan, const ls_source *source);

void ls_source_add_part(ls_source *source, size_t stage, double share);

/* Appends a source whose frames all go to one stage. */
void ls_plan_add_whole(ls_reader *reader, ls_source source, size_t stage, ls_plan *plan);

/* The key `transforms`. The first list that is read maps elements to the model's types; others must agree. */
void ls_read_transforms(ls_section *section, ls_plan *plan, ls_transforms *transforms);

/* The keys of each class of data module, but for the seed, the loaders and the statistics. */
void ls_read_ase_module(ls_section *data, ls_plan *plan);
void ls_read_general_module(ls_section *data, ls_plan *plan);
void ls_read_sgdml_module(ls_section *data, ls_plan *plan);
void ls_read_3bpa_module(ls_section *data, ls_plan *plan);
void ls_read_rmd17_module(ls_section *data, ls_plan *plan);
void ls_read_md22_module(ls_section *data, ls_plan *plan);
void ls_read_tm23_module(ls_section *data, ls_plan *plan);
void ls_read_samd23_module(ls_section *data, ls_plan *plan);
void ls_read_water_module(ls_section *data, ls_plan *plan);
void ls_read_coll_module(ls_section *data, ls_plan *plan);

#endif
