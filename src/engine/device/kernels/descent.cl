/* The gradient and the update of element i of a segment, in one precision. */

#define IN_PLANE(plane) (AT(ls_real, memory, REGION(plane) + segment->in_plane) + i)

/* Adds the parameter's sources in order, and returns the square of that. It is 0 if there are none. */
FUNCTION double TYPED(gather_element)(GLOBAL char *memory, GLOBAL const ls_segment *segment, int64 i) {
    GLOBAL const int64 *sources = AT(const int64, memory, REGION(sources));
    const int64 first = sources[segment->parameter], end = sources[segment->parameter + 1];
    if (first == end) return 0;

    ls_real gradient = AT(const ls_real, memory, sources[first] + segment->in_parameter)[i];
    for (int64 k = first + 1; k < end; k++)
        gradient += AT(const ls_real, memory, sources[k] + segment->in_parameter)[i];
    *IN_PLANE(gradients) = gradient;
    return (double)gradient * (double)gradient;
}

FUNCTION ls_real TYPED(gradient_at)(GLOBAL char *memory, GLOBAL const ls_segment *segment,
                                    GLOBAL const ls_descent_job *job, const factors *by, int64 i) {
    return clipped_and_decayed(by, job->has_gradient ? *IN_PLANE(gradients) : 0, *IN_PLANE(values));
}

/* Moves the moments, for any rule but Muon. */
FUNCTION ls_real TYPED(direction_at)(GLOBAL char *memory, GLOBAL const ls_segment *segment,
                                     GLOBAL const ls_descent_job *job, const factors *by, int64 i) {
    const ls_real g = TYPED(gradient_at)(memory, segment, job, by, i);
    if (job->moves_by == LS_BY_GRADIENT) return g;

    if (job->moves_by == LS_BY_MOMENTUM || job->moves_by == LS_BY_NESTEROV) {
        const ls_real m = *IN_PLANE(m) = sgd_momentum(by, *IN_PLANE(m), g);
        return job->moves_by == LS_BY_NESTEROV ? nesterov_direction(by, m, g) : m;
    }

    const ls_real m = *IN_PLANE(m) = first_moment(by, *IN_PLANE(m), g);
    ls_real v = *IN_PLANE(v) = second_moment(by, *IN_PLANE(v), g);
    if (job->moves_by == LS_BY_AMSGRAD) {
        v = ls_max(v, *IN_PLANE(peak));
        *IN_PLANE(peak) = v;
    }
    return ls_div(m, adam_divisor(by, v));
}

FUNCTION void TYPED(follow_weights)(GLOBAL char *memory, GLOBAL const ls_segment *segment, const factors *by,
                                    int64 i) {
    if (REGION(average))
        *IN_PLANE(average) = toward(*IN_PLANE(average), *IN_PLANE(values), by->average_weight);
}

FUNCTION void TYPED(descend_element)(GLOBAL char *memory, GLOBAL const ls_segment *segment,
                                     GLOBAL const ls_descent_job *job, int64 i) {
    const factors by = factors_of(job->coefficients);
    if (job->moves_by != LS_BY_NOTHING) {
        const ls_real direction = TYPED(direction_at)(memory, segment, job, &by, i);
        *IN_PLANE(values) = moved(&by, *IN_PLANE(values), direction);
    }
    TYPED(follow_weights)(memory, segment, &by, i);
}
