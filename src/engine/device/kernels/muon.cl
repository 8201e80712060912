/* Muon on one element of a matrix, in one precision and in the order of optim/orthogonalize.h.
 * A matrix's scratch memory is y: [2, height, width], which rounds take in turn, then [3, width, width]. */

FUNCTION GLOBAL ls_real *TYPED(y_of_round)(GLOBAL char *memory, GLOBAL const ls_segment *segment,
                                           int64 round) {
    return AT(ls_real, memory, REGION(scratch) + segment->scratch) +
           round % 2 * segment->height * segment->width;
}

/* Moves the momentum, and leaves the direction flat where round 1 will write. Returns its square. */
FUNCTION double TYPED(muon_begin)(GLOBAL char *memory, GLOBAL const ls_segment *segment,
                                  GLOBAL const ls_descent_job *job, int64 i) {
    const factors by = factors_of(job->coefficients);
    const ls_real g = TYPED(gradient_at)(memory, segment, job, &by, i);
    const ls_real m = *IN_PLANE(m) = first_moment(&by, *IN_PLANE(m), g);
    const ls_real direction = TYPED(y_of_round)(memory, segment, 1)[i] = muon_direction(&by, m, g);
    return (double)direction * (double)direction;
}

/* y = direction / norm, turned upright and padded with zeros */
FUNCTION void TYPED(muon_normalize)(GLOBAL char *memory, GLOBAL const ls_segment *segment, int64 row,
                                    int64 column, double norm) {
    const bool is_upright = segment->rows > segment->columns;
    const int64 r = is_upright ? row : column, c = is_upright ? column : row;
    const bool is_inside = r < segment->rows && c < segment->columns;
    const ls_real direction = is_inside ? TYPED(y_of_round)(memory, segment, 1)[r * segment->columns + c] : 0;

    const ls_real divisor =
        round_to_bfloat16((ls_real)((double)round_to_bfloat16((ls_real)norm) + LS_MUON_EPSILON));
    GLOBAL ls_real *y = TYPED(y_of_round)(memory, segment, 0);
    y[row * segment->width + column] = round_to_bfloat16(direction / divisor);
}

/* The sum of left[k stride] right[k width], from +0 and in rising order. */
FUNCTION ls_real TYPED(chain)(GLOBAL const ls_real *left, int stride, GLOBAL const ls_real *right, int width,
                              int depth) {
    ls_real sum = 0;
    for (int k = 0; k < depth; k++, left += stride, right += width)
        sum = fma(*left, *right, sum);
    return sum;
}

/* A = y^T y, then P = b A + A (c A), then next = a y + y P */
FUNCTION void TYPED(muon_multiply)(GLOBAL char *memory, GLOBAL const ls_segment *segment, int64 row,
                                   int64 column, int64 round, int64 product) {
    const int height = (int)segment->height, width = (int)segment->width;
    const int64 at = row * width + column, square = (int64)width * width;
    GLOBAL const ls_real *y = TYPED(y_of_round)(memory, segment, round);
    GLOBAL ls_real *gram = TYPED(y_of_round)(memory, segment, 0) + 2 * (int64)height * width;
    GLOBAL ls_real *scaled = gram + square, *polynomial = scaled + square;

    if (product == LS_MUON_GRAM) {
        gram[at] = round_to_bfloat16(TYPED(chain)(y + row, width, y + column, width, height));
        scaled[at] = muon_scaled(LS_MUON_C, gram[at]);
    } else if (product == LS_MUON_POLYNOMIAL) {
        polynomial[at] = muon_blend(LS_MUON_B, gram[at],
                                    TYPED(chain)(gram + row * width, 1, scaled + column, width, width));
    } else {
        GLOBAL ls_real *next = TYPED(y_of_round)(memory, segment, round + 1);
        next[at] =
            muon_blend(LS_MUON_A, y[at], TYPED(chain)(y + row * width, 1, polynomial + column, width, width));
    }
}

FUNCTION void TYPED(muon_move)(GLOBAL char *memory, GLOBAL const ls_segment *segment,
                               GLOBAL const ls_descent_job *job, int64 i) {
    const int64 r = i / segment->columns, c = i % segment->columns;
    const int64 at = segment->rows > segment->columns ? r * segment->width + c : c * segment->width + r;
    const ls_real direction =
        muon_scaled(segment->gain, TYPED(y_of_round)(memory, segment, LS_MUON_ROUNDS)[at]);

    const factors by = factors_of(job->coefficients);
    *IN_PLANE(values) = moved(&by, *IN_PLANE(values), direction);
    TYPED(follow_weights)(memory, segment, &by, i);
}
