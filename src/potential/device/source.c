#include "potential/device/source.h"

#include "base/device/text.h"
#include "potential/device/job.h"

#include "activation.h.h"
#include "basis.h.h"
#include "blocks.cl.h"
#include "channels.cl.h"
#include "chunk.h.h"
#include "components.h.h"
#include "convolutions.cl.h"
#include "edge.cl.h"
#include "flux.cl.h"
#include "fours.cl.h"
#include "generated_harmonics.c.h"
#include "geometry.cl.h"
#include "graph.cl.h"
#include "graph_rows.cl.h"
#include "grid.h.h"
#include "job.h.h"
#include "join.cl.h"
#include "lanes.cl.h"
#include "lists.cl.h"
#include "lists.h.h"
#include "pair.h.h"
#include "path.cl.h"
#include "path.h.h"
#include "polynomials.cl.h"
#include "products.cl.h"
#include "search.cl.h"
#include "separation.h.h"
#include "shapes.h.h"
#include "simd_math.h.h"
#include "single_numbers.cl.h"
#include "spline.h.h"
#include "tables.cl.h"
#include "task.cl.h"
#include "virials.cl.h"

ls_kernel_name ls_kernel_for_job(int kind) {
    static const int first_jobs[LS_KERNELS] = {
        [LS_KERNEL_JOIN] = LS_JOB_JOIN_FRAMES,
        [LS_KERNEL_SINGLE_NUMBERS] = LS_JOB_ZERO,
        [LS_KERNEL_CHANNELS] = LS_JOB_CLEAR,
        [LS_KERNEL_LANES] = LS_JOB_DOTS,
        [LS_KERNEL_TABLES] = LS_JOB_FIT,
        [LS_KERNEL_POLYNOMIALS] = LS_JOB_CUBIC,
        [LS_KERNEL_PRODUCT] = LS_JOB_PRODUCT,
        [LS_KERNEL_TALL_PRODUCT] = LS_JOB_TALL_PRODUCT,
        [LS_KERNEL_OUTER_PRODUCT] = LS_JOB_OUTER,
        [LS_KERNEL_GEOMETRY] = LS_JOB_HARMONICS,
        [LS_KERNEL_HEAT_FLUX] = LS_JOB_MOTION,
        [LS_KERNEL_CONVOLVE_VALUE] = LS_JOB_CONVOLVE_VALUE,
        [LS_KERNEL_CONVOLVE_ADJOINT] = LS_JOB_CONVOLVE_ADJOINT,
        [LS_KERNEL_CONVOLVE_TANGENT] = LS_JOB_CONVOLVE_TANGENT,
        [LS_KERNEL_CONVOLVE_SECOND] = LS_JOB_CONVOLVE_SECOND,
        [LS_KERNEL_BLOCKS] = LS_JOB_CUT_BLOCKS,
    };

    ls_kernel_name name = LS_KERNELS - 1;
    while (first_jobs[name] > kind)
        name--;
    return name;
}

/* `real` is the model's precision, and `ls_real` that of the vector formulas. */
static void write_start(ls_text *text, ls_dtype dtype, ls_dtype of_vectors) {
    ls_text_printf(text, "typedef %s real;\n", dtype == LS_F32 ? "float" : "double");
    ls_text_printf(text, "#define LS_LANES %d\n#define LS_MAX_COMPONENTS %d\n#define LS_MAX_HARMONICS %d\n",
                   LS_LANES, LS_MAX_COMPONENTS, LS_MAX_HARMONICS);
    ls_text_printf(text, "enum { LS_SILU = %d, LS_TANH = %d, LS_SIGMOID = %d, LS_RECIPROCAL = %d };\n",
                   LS_SILU, LS_TANH, LS_SIGMOID, LS_RECIPROCAL);
    ls_kernel_text_start(text, of_vectors);

    const char *const parts[] = {
        simd_math_h, generated_harmonics_c, shapes_h, chunk_h, basis_h, pair_h, spline_h, job_h, task_cl};
    ls_kernel_text_add(text, parts, LS_COUNT(parts));
}

static void write_common(ls_text *text, ls_dtype dtype) {
    const char *const parts[] = {activation_h, graph_rows_cl, join_cl,   single_numbers_cl, channels_cl,
                                 products_cl,  lanes_cl,      tables_cl, polynomials_cl};
    write_start(text, dtype, dtype);
    ls_kernel_text_add(text, parts, LS_COUNT(parts));
}

/* The functions that generator/paths.c writes for the CPU, and the one that forms the slots. */
static void write_contractions(ls_text *text, const ls_coupling *coupling, size_t harmonics) {
    const struct ls_coupling_entry *first = coupling->entries, *end = first + coupling->entry_count;
    ls_text_printf(text, "LS_INLINE void PATH(form_slots)(GLOBAL const real *y, real *slots) {\n");
    for (size_t i = 0; i < coupling->slot_count * harmonics; i++)
        if (coupling->coefficients[i] != 0)
            ls_text_printf(text, "    slots[%zu] = fma((real)%a, y[%zu], slots[%zu]);\n", i / harmonics,
                           coupling->coefficients[i], i % harmonics, i / harmonics);

    for (int transposed = 0; transposed < 2; transposed++) {
        ls_text_printf(text, "}\nLS_INLINE void %s(const real *slots, const ls_vec *x, ls_vec *y) {\n",
                       transposed ? "add_transposed" : "add_coupled");
        for (const struct ls_coupling_entry *e = first; e < end; e++)
            ls_text_printf(text, "    ADD_SCALED(y[%d], slots[%d], x[%d]);\n", transposed ? e->a : e->k,
                           e->slot, transposed ? e->k : e->a);
    }

    ls_text_printf(text,
                   "}\nLS_INLINE void add_harmonic_adjoint(const ls_vec *x, const ls_vec *m, ls_vec *y) {\n");
    for (const struct ls_coupling_entry *e = first; e < end; e++)
        for (size_t b = 0; b < harmonics; b++)
            if (coupling->coefficients[e->slot * harmonics + b] != 0)
                ls_text_printf(text, "    ADD_SCALED_PRODUCT(y[%zu], %a, x[%d], m[%d]);\n", b,
                               coupling->coefficients[e->slot * harmonics + b], e->a, e->k);
    ls_text_printf(text, "}\n");
}

static void write_path(ls_text *text, size_t l1, size_t l2, size_t l3) {
    const ls_coupling *coupling = &ls_couplings[l1][l2][l3];
    ls_text_printf(text, "#define L1 %zu\n#define L2 %zu\n#define L3 %zu\n#define SLOT_COUNT %zu\n", l1, l2,
                   l3, coupling->slot_count);
    write_contractions(text, coupling, ls_components(l2));
    ls_kernel_text_add(text, (const char *[]){path_h, path_cl}, 2);
    ls_text_printf(text, "#undef L1\n#undef L2\n#undef L3\n#undef SLOT_COUNT\n");
}

static void write_convolutions(ls_text *text, const ls_calls *calls, ls_dtype dtype, size_t channels) {
    bool is_used[LS_DEGREES * LS_DEGREES * LS_DEGREES] = {0};
    for (const ls_call *call = calls->at; call < calls->at + calls->count; call++)
        for (size_t p = 0; call->kind == LS_CALL_CONVOLVE && p < call->convolution->path_count; p++) {
            const ls_path_shape *path = &call->convolution->paths[p];
            is_used[(path->l1 * LS_DEGREES + path->l2) * LS_DEGREES + path->l3] = true;
        }

    ls_text paths = {0};
    ls_kernel_text_set_precision(text, dtype);
    ls_kernel_text_add(text, (const char *[]){channels == LS_FOUR ? fours_cl : "", components_h, edge_cl}, 3);
    for (size_t i = 0; i < LS_COUNT(is_used); i++) {
        const size_t l1 = i / LS_DEGREES / LS_DEGREES, l2 = i / LS_DEGREES % LS_DEGREES, l3 = i % LS_DEGREES;
        if (!is_used[i]) continue;
        write_path(text, l1, l2, l3);
        ls_text_printf(&paths, " F(%zu, %zu, %zu, function, arguments)", l1, l2, l3);
    }

    ls_text_printf(text, "#define EACH_PATH(F, function, arguments)%s\n%s", ls_text_string(&paths),
                   convolutions_cl);
    text->out_of_memory |= paths.out_of_memory;
    ls_text_release(&paths);
}

/* The repulsion takes the float64 exponential in every model. */
static void write_own(ls_text *text, const ls_routines *routines, ls_dtype dtype, size_t l_max) {
    write_start(text, dtype, LS_F64);
    ls_text_printf(text, "#define L_MAX %zu\n%s%s", l_max, geometry_cl, flux_cl);
    if (routines->forces.convolves) write_convolutions(text, &routines->forces.calls, dtype, 1);
}

static ls_status compile(ls_device *device, ls_text *text, const char *const *names, size_t first, size_t end,
                         ls_kernel **kernels) {
    ls_program *program;
    ls_status status = LS_OK;

    LS_TRY(ls_text_status(text));
    LS_TRY(ls_program_compile(device, ls_text_string(text), &program));
    for (size_t k = first; k < end; k++)
        if (names[k]) LS_TRY(ls_program_kernel(program, names[k], LS_JOB_THREADS, &kernels[k]));
done:
    ls_text_release(text);
    return status;
}

ls_status ls_compile_kernels(ls_device *device, const ls_routines *routines, ls_dtype dtype, size_t l_max,
                             ls_kernel *kernels[LS_KERNELS]) {
    static const char *const names[LS_KERNELS] = {
        "join_records",     "single_numbers",   "channels",       "lanes",    "tables",    "polynomials",
        "product",          "tall_product",     "outer_product",  "geometry", "heat_flux", "convolve_value",
        "convolve_adjoint", "convolve_tangent", "convolve_second"};
    ls_text common = {0}, own = {0};
    write_common(&common, dtype);
    LS_CHECK(compile(device, &common, names, 0, LS_KERNEL_GEOMETRY, kernels));

    write_own(&own, routines, dtype, l_max);
    return compile(device, &own, names, LS_KERNEL_GEOMETRY,
                   routines->forces.convolves ? LS_KERNEL_BLOCKS : LS_KERNEL_CONVOLVE_VALUE, kernels);
}

size_t ls_lean_channels(ls_dtype dtype, size_t l_max) {
    return dtype == LS_F32 && l_max <= 3 ? LS_FOUR : 1;
}

ls_status ls_compile_lean_kernels(ls_device *device, const ls_routines *routines, ls_dtype dtype,
                                  size_t l_max, ls_kernel *kernels[LS_KERNELS]) {
    const char *names[LS_KERNELS] = {[LS_KERNEL_BLOCKS] = "blocks"};
    ls_text text = {0};
    write_start(&text, dtype, LS_F64);
    ls_text_printf(&text, "#define BY_BLOCKS\n#define L_MAX %zu\n%s", l_max, blocks_cl);

    if (routines->forces.convolves) {
        write_convolutions(&text, &routines->forces.calls, dtype, ls_lean_channels(dtype, l_max));
        names[LS_KERNEL_CONVOLVE_VALUE] = "convolve_value";
        names[LS_KERNEL_CONVOLVE_ADJOINT] = "convolve_adjoint";
    }
    return compile(device, &text, names, 0, LS_KERNELS, kernels);
}

ls_status ls_compile_list_kernels(ls_device *device, ls_kernel *kernels[LS_LIST_KERNELS]) {
    static const char *const names[LS_LIST_KERNELS] = {"fill_lists",  "count_lists",       "sum_lists",
                                                       "write_graph", "average_gradients", "share_virials"};
    const char *const parts[] = {separation_h, grid_h,    lists_h,  graph_rows_cl,
                                 lists_cl,     search_cl, graph_cl, virials_cl};
    ls_text text = {0};
    write_start(&text, LS_F64, LS_F64);
    ls_kernel_text_add(&text, parts, LS_COUNT(parts));
    return compile(device, &text, names, 0, LS_LIST_KERNELS, kernels);
}
