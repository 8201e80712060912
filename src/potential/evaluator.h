/* Energy, forces and stress of one frame, and a loss's gradient through them. */
#ifndef LS_POTENTIAL_EVALUATOR_H
#define LS_POTENTIAL_EVALUATOR_H

#include "atoms/frame.h"
#include "potential/model.h"
#include "potential/system.h"

/* One caller's working memory. It grows to the largest frame seen, and then allocates nothing. */
typedef struct ls_evaluator ls_evaluator;

/* A loss's derivatives by the entries of a prediction. */
typedef struct {
    double energy;
    const double *forces; /* [atoms, 3], or NULL for zeros */
    double stress[3][3];  /* all zero if the cell has no volume */
} ls_loss_slopes;

/* The model must outlive the evaluator. Many evaluators may share it. */
ls_status ls_evaluator_create(const ls_model *model, ls_evaluator **out);
void ls_evaluator_destroy(ls_evaluator *evaluator);

/* Gives the memory of its frames back. The next frame takes what it needs anew. */
void ls_evaluator_shrink(ls_evaluator *evaluator);

/* How many threads share a frame, from the next one on. It never changes a bit. With 1, as at first, a frame
 * that is evaluated in a task of a team gets the help of that team's idle threads. */
void ls_evaluator_set_threads(ls_evaluator *evaluator, size_t threads);

/* Whether ls_evaluate_gradient() may follow a frame; at first it may. If not, a frame takes less memory,
 * and Allegro may read tables, whose results differ within their tolerance. */
void ls_evaluator_keep_for_gradient(ls_evaluator *evaluator, bool keep);

/* From the next frame on, a committee's evaluator runs that member alone, and can take its gradient. With
 * LS_ALL_MEMBERS, as at first, it gives their mean and spread. They take turns in the same memory. */
#define LS_ALL_MEMBERS SIZE_MAX
void ls_evaluator_choose_member(ls_evaluator *evaluator, size_t member);

/* LS_ERR_MEMORY, with the number of atoms that would fit, if the process has too little memory for a
 * system. It reads the counts and the types, but no pair. Every evaluation of a large system starts with
 * this. */
ls_status ls_evaluator_admit(ls_evaluator *evaluator, const ls_system *system);

/* The same before a frame's neighbours are searched, from an estimate of their number. */
ls_status ls_evaluator_admit_frame(ls_evaluator *evaluator, const ls_frame *frame, const int32_t *types,
                                   const double *velocities);

/* These two let a large frame's pairs and the network's arrays take turns in memory, for a caller that
 * finds its pairs anew for each evaluation. Call the first before finding them: it spoils the last
 * results. Call the second afterwards: it lets the next evaluation spoil the pairs. */
void ls_evaluator_make_way(ls_evaluator *evaluator);
void ls_evaluator_lend_pairs(ls_evaluator *evaluator, ls_pair *pairs);

/* Uses the working weights last prepared. An element that the model lacks is LS_ERR_INPUT. */
ls_status ls_evaluate(ls_evaluator *evaluator, const ls_frame *frame, ls_prediction *prediction);

/* The same, given the frame's neighbours within the model's r_max, which must last until the gradient has
 * been taken. */
ls_status ls_evaluate_pairs(ls_evaluator *evaluator, const ls_frame *frame, const ls_neighbours *neighbours,
                            ls_prediction *prediction);

/* The same from a caller's own pairs. The prediction has the energy of the owned atoms, and its forces on the
 * ghosts too. The caller's arrays must last until the gradient has been taken. With velocities it has the
 * heat flux too, and the evaluator must keep nothing for a gradient. */
ls_status ls_evaluate_system(ls_evaluator *evaluator, const ls_system *system, double volume,
                             ls_prediction *prediction);

/* In place of a prediction, and at less cost, these set features[owned atoms, ls_model_feature_count()].
 * Neither a virial nor a gradient may follow. */
ls_status ls_describe_system(ls_evaluator *evaluator, const ls_system *system, double *features);
ls_status ls_describe_pairs(ls_evaluator *evaluator, const ls_frame *frame, const ls_neighbours *neighbours,
                            double *features);

/* The virial of the frame just evaluated, shared out: each pair gives half to either end, ghosts included.
 * `virials` is [atoms], and each is symmetric. */
void ls_evaluator_atom_virials(const ls_evaluator *evaluator, double (*virials)[3][3]);

/* The gradient of a loss on the frame just evaluated: one pointer for each of the member's derived tensors,
 * NULL where the frame does not touch it. They last until the evaluator's next frame. */
ls_status ls_evaluate_gradient(ls_evaluator *evaluator, const ls_loss_slopes *slopes,
                               const void *const **derived);

#endif
