/* The operations that networks are made of, each with its four passes (kernels/views.h).
 * A forward pass sets the operation's output, and a reverse pass its input. */
#ifndef LS_POTENTIAL_OPERATIONS_H
#define LS_POTENTIAL_OPERATIONS_H

#include "potential/gradients.h"
#include "potential/linear.h"

static inline bool ls_is_forward(ls_pass pass) {
    return pass == LS_VALUE || pass == LS_TANGENT;
}

/* One array for each pass, laid out as ls_view says. */
typedef struct {
    void *data[LS_PASSES];
    size_t offset, row_stride, component_stride;
} ls_quantity;

static inline ls_quantity ls_slice(ls_quantity whole, size_t offset, size_t component_stride) {
    whole.offset += offset;
    whole.component_stride = component_stride;
    return whole;
}

/* One row of `whole`, standing in for every row. */
static inline ls_quantity ls_one_row(ls_quantity whole, size_t row) {
    whole.offset += row * whole.row_stride;
    whole.row_stride = 0;
    return whole;
}

static inline ls_view ls_view_of(const ls_quantity *quantity, ls_pass pass) {
    return (ls_view){quantity->data[pass], quantity->offset, quantity->row_stride,
                     quantity->component_stride};
}

/* Forces need VALUE and ADJOINT. Only a gradient needs TANGENT and SECOND, so they are laid out apart. */
typedef struct {
    ls_scratch *scratch;
    size_t element_size;
    bool for_gradient;
    bool forces_only; /* no gradient will follow */
} ls_layout;

void *ls_take_reals(const ls_layout *layout, size_t count);

/* Takes the arrays of the layout's two passes. */
void ls_quantity_lay_out(ls_quantity *quantity, const ls_layout *layout, size_t rows, size_t width);

/* For what does not depend on positions: only VALUE and SECOND, or, if not on weights either, only VALUE. */
void ls_learned_lay_out(ls_quantity *quantity, const ls_layout *layout, size_t rows, size_t width);
void ls_fixed_lay_out(ls_quantity *quantity, const ls_layout *layout, size_t rows, size_t width);

/* What every operation is told. */
typedef struct {
    const ls_kernels *kernels;
    ls_pass pass;
    ls_rows rows;
    void *gradient; /* of the packed matrices in use; the SECOND pass adds to it */
} ls_sweep;

/* `packed` is NULL for operations without weights, and `gradients` but in the SECOND pass. */
static inline ls_sweep ls_sweep_of(const ls_kernels *kernels, ls_pass pass, ls_rows rows,
                                   const ls_gradients *gradients, const ls_packed *packed) {
    return (ls_sweep){kernels, pass, rows, packed ? ls_gradient_of(gradients, packed->derived) : NULL};
}

/* Zeroes whole rows of the pass's array, if there is one. */
void ls_clear(ls_sweep sweep, const ls_quantity *quantity);

/* out = in W. With `accumulate` the pass adds to what it would set. A NULL array is read as zeros, and is not
 * written. */
void ls_apply_matrix(ls_sweep sweep, const ls_packed *packed, ls_matrix matrix, ls_quantity in,
                     ls_quantity out, bool accumulate);

/* out = gain f(in), for rows of scalars. */
typedef struct {
    ls_nonlinearity f;
    double gain;
    size_t width;
    void *slope, *curve; /* kept from the VALUE pass */
} ls_activation;

void ls_activation_lay_out(ls_activation *activation, const ls_layout *layout, size_t rows);
void ls_apply_activation(ls_sweep sweep, const ls_activation *activation, ls_quantity in, ls_quantity out);

/* The terms of a b, where `a` takes part in the pass and `b` is a value. The passes of a gradient
 * differentiate those of the forces, so they have a second term, in which `b` is the tangent. */
void ls_product_rule(ls_pass pass, const ls_quantity *a, const ls_quantity *b, ls_factors terms[2]);

/* out = a b, channel by channel. Strides of 0 repeat a factor, or sum the result, as the multiply kernel
 * says. `b` may lack arrays, as above. */
void ls_apply_product(ls_sweep sweep, size_t width, ls_quantity a, ls_quantity b, ls_quantity out);

/* The same, where `weights` has one number for all of a component's channels. A reverse pass sets only `in`.
 */
void ls_apply_weights(ls_sweep sweep, size_t width, ls_quantity in, ls_quantity weights, ls_quantity out,
                      bool accumulate);

/* out += factor in, for rows of one component. A reverse pass adds too. */
void ls_apply_scaled(ls_sweep sweep, size_t width, double factor, ls_quantity in, ls_quantity out);

#endif
