#include "fit/schedule.h"

ls_status ls_scheduled_loss_init(ls_scheduled_loss *scheduled, ls_pool *pool, const ls_terms *loss) {
    *scheduled = (ls_scheduled_loss){.loss = *loss};
    size_t count = 0;
    for (const ls_coefficient_change *change = loss->changes; change; change = change->next)
        count++;
    return LS_POOL_ALLOC(pool, scheduled->origins, count);
}

/* The line runs between two sets of coefficients that each add up to 1. */
static void apply(const ls_coefficient_change *change, size_t epoch, double *origins, ls_terms *loss) {
    if (epoch < change->epoch || epoch > change->epoch + change->transition_epochs) return;

    const bool is_jump = change->transition_epochs == 0;
    const double total = ls_terms_total_coefficient(loss);
    double target_total = 0;
    for (size_t k = 0; k < loss->count; k++)
        target_total += change->targets[k];

    for (size_t k = 0; k < loss->count; k++) {
        double *coefficient = &loss->terms[k].coefficient;
        if (is_jump) {
            *coefficient = change->targets[k];
        } else if (epoch == change->epoch) {
            origins[k] = change->is_named[k] ? *coefficient / total : 0;
        } else {
            const double share = (double)(epoch - change->epoch) / (double)change->transition_epochs;
            *coefficient = origins[k] + share * (change->targets[k] / target_total - origins[k]);
        }
    }
}

void ls_scheduled_loss_advance(ls_scheduled_loss *scheduled, size_t epoch) {
    ls_terms *loss = &scheduled->loss;
    for (; scheduled->next_epoch <= epoch; scheduled->next_epoch++) {
        size_t index = 0;
        for (const ls_coefficient_change *change = loss->changes; change; change = change->next)
            apply(change, scheduled->next_epoch, scheduled->origins[index++], loss);
    }
}
