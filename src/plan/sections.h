/* The readers of a config's sections. The model comes first, since the others are checked against it. */
#ifndef LS_PLAN_SECTIONS_H
#define LS_PLAN_SECTIONS_H

#include "plan/compatibility.h"
#include "plan/plan.h"

#define LS_ALWAYS_STRICT "a monitored name that is never logged is refused all the same"

void ls_read_model(ls_reader *reader, ls_node *node, ls_plan *plan);
void ls_read_module(ls_reader *reader, ls_node *node, ls_plan *plan);
void ls_read_optimizer(ls_reader *reader, ls_node *node, ls_plan *plan);
void ls_read_schedule(ls_reader *reader, ls_node *node, ls_plan *plan); /* after the optimizer */
void ls_read_terms(ls_section *module, ls_plan *plan);
void ls_read_data(ls_reader *reader, ls_node *node, ls_plan *plan);
void ls_check_cycle_length(ls_reader *reader, const ls_plan *plan); /* after the trainer */
void ls_read_trainer(ls_reader *reader, ls_node *node, ls_plan *plan);
void ls_read_callbacks(ls_reader *reader, ls_node *node, ls_plan *plan);

/* The classes of a model that start from another. */
void ls_read_saved_model(ls_section *model, const char *path_key, ls_plan *plan);
void ls_read_modified_model(ls_section *model, ls_plan *plan);

/* A number, or a statistic. One that is not known yet reads as 1. */
double ls_as_type_value(ls_reader *reader, const ls_node *node, ls_range range, ls_plan *plan);

void ls_read_loggers(ls_reader *reader, ls_node *node, ls_plan *plan);
void ls_read_rate_monitor(ls_section *callback, ls_plan *plan);

void ls_read_model_checkpoint(ls_section *callback, ls_plan *plan);
void ls_read_own_checkpoint_keys(ls_section *own, ls_plan *plan);

/* A count, or -1 for LS_UNLIMITED. */
size_t ls_as_limit(ls_reader *reader, const ls_node *node, size_t fallback);

/* DD:HH:MM:SS, or a map of the arguments of Python's timedelta. */
double ls_as_seconds(ls_reader *reader, ls_node *node);

/* `epoch` or `step`. */
ls_interval ls_read_interval(ls_section *section, const char *key, ls_interval fallback);

/* Parts of the `lockstep` section. The source of the shifts is read before the model, and the weights of
 * frames after the loss. */
void ls_read_shift_source(ls_section *own, ls_plan *plan);
void ls_read_tuning_keys(ls_section *own, ls_plan *plan); /* before the model too */
void ls_read_given_atoms(ls_section *own, ls_plan *plan);
void ls_read_frame_weights(ls_section *own, ls_plan *plan);
void ls_read_reading_keys(ls_section *own, ls_plan *plan);

/* nequip's callbacks. Each closes its section. */
void ls_read_coefficient_steps(ls_section *callback, ls_plan *plan);
void ls_read_coefficient_ramp(ls_section *callback, ls_plan *plan);
void ls_read_coefficient_monitor(ls_section *callback, ls_plan *plan);
void ls_read_prediction_writer(ls_section *callback, ls_plan *plan);
void ls_read_tf32_schedule(ls_section *callback);

/* Adds an entry of a MetricsManager to the table. */
void ls_read_term(ls_reader *reader, ls_node *node, const ls_model_spec *spec, ls_terms *terms);

/* From a map with a positive number for each type. NULL gives NULL. */
const double *ls_as_type_weights(ls_reader *reader, ls_node *node, const ls_model_spec *spec);

/* The key `mode`. */
ls_goal ls_read_goal(ls_section *section);

/* An element's symbol, as its atomic number. */
int ls_as_element(ls_reader *reader, const ls_node *node, const char *symbol);

/* Refuses a list of names that is not the model's types, in their order. Accepts NULL. */
void ls_check_type_names(ls_reader *reader, const ls_node *node, const ls_model_spec *spec);

/* Fills cutoffs[centre][neighbour] from a `per_edge_type_cutoff`. Pairs that it leaves out get r_max. */
void ls_read_pair_cutoffs(ls_reader *reader, ls_node *node, const ls_model_spec *spec,
                          double cutoffs[LS_MAX_TYPES][LS_MAX_TYPES]);

void ls_read_strategy(ls_reader *reader, ls_node *node, ls_engine_options *engine);
void ls_read_precision(ls_reader *reader, ls_node *node, ls_dtype model_dtype);
void ls_read_plugins(ls_reader *reader, ls_node *node);

#endif
