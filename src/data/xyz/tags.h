/* The fields of a frame that speak of its labels: their units, their weights and where they came from. */
#ifndef LS_DATA_XYZ_TAGS_H
#define LS_DATA_XYZ_TAGS_H

#include "data/convert.h"
#include "data/xyz/header.h"

/* What a key such as energy-unit or units_of_forces is the unit of. Returns false for any other key. */
bool ls_xyz_unit_key(ls_span name, ls_span *subject);

/* `taken` has the items that the labels come from, by ls_key_kind, or NULL. */
ls_status ls_xyz_take_units(const ls_xyz_header *header, const ls_xyz_item *const taken[LS_LABEL_KEY_COUNT],
                            const ls_read_options *options, ls_unit_sizes *sizes, ls_reading *reading);

/* The frame's config_type and its weight. */
void ls_xyz_take_tags(const ls_xyz_header *header, ls_next_frame *frame);

/* The weights of its labels, once those are taken. */
void ls_xyz_take_label_weights(const ls_xyz_header *header, ls_next_frame *frame);

/* Whether the frame's `energy`, `forces` and `stress` are a model's results. */
bool ls_xyz_is_prediction(const ls_xyz_header *header);

#endif
