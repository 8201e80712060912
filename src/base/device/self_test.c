#include "base/device/self_test.h"

#include <float.h>
#include <tgmath.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/team.h"
#include "self_test.cl.h"

enum { CASES = 2048, THREADS = 64, PRECISIONS = 2, OPERANDS = 3, FORMULAS = 6 };

typedef struct {
    double operands[CASES][PRECISIONS][OPERANDS];
    double results[CASES][PRECISIONS][FORMULAS];
} trial;

static const char *const formulas[FORMULAS] = {"x * y",        "x * y + z, which must be rounded twice,",
                                               "fma(x, y, z)", "x / y",
                                               "sqrt(|x|)",    "x * y as a float32"};

#define WORK_OUT(real, in, out)                                                                              \
    do {                                                                                                     \
        const real x = (real)(in)[0], y = (real)(in)[1], z = (real)(in)[2];                                  \
        (out)[0] = x * y;                                                                                    \
        (out)[1] = x * y + z;                                                                                \
        (out)[2] = fma(x, y, z);                                                                             \
        (out)[3] = x / y;                                                                                    \
        (out)[4] = sqrt(fabs(x));                                                                            \
        (out)[5] = (float)((in)[0] * (in)[1]);                                                               \
    } while (0)

/* All operands are near 1, except that in every fourth case x and z are near or below the least normal
 * number. */
static void draw_operands(trial *t) {
    ls_random random;
    ls_random_seed(&random, 1);
    for (size_t i = 0; i < CASES; i++)
        for (size_t p = 0; p < PRECISIONS; p++)
            for (size_t k = 0; k < OPERANDS; k++) {
                const double tiny = (p == 0 ? FLT_MIN : DBL_MIN) / (1 << (i / 4 % 16));
                const double size = (0.5 + ls_random_uniform(&random)) * (i % 4 == 3 && k != 1 ? tiny : 1);
                const double value = ls_random_uniform(&random) < 0.5 ? -size : size;
                t->operands[i][p][k] = p == 0 ? (float)value : value;
            }
}

static ls_status compute(ls_device *device, trial *t) {
    ls_status status = LS_OK;
    ls_program *program;
    ls_kernel *kernel;
    ls_buffer *operands = NULL, *results = NULL;
    ls_recording *recording = NULL;

    LS_TRY(ls_program_compile(device, self_test_cl, &program));
    LS_TRY(ls_program_kernel(program, "self_test", THREADS, &kernel));
    LS_TRY(ls_buffer_create(device, sizeof t->operands, &operands));
    LS_TRY(ls_buffer_create(device, sizeof t->results, &results));

    ls_device_begin_recording(device);
    ls_buffer_clear(results, 0, sizeof t->results);
    LS_LAUNCH(kernel, CASES / THREADS, ls_buffer_argument(operands), ls_buffer_argument(results));
    LS_TRY(ls_device_end_recording(device, &recording));

    ls_buffer_upload(operands, 0, t->operands, sizeof t->operands);
    ls_recording_replay(recording);
    ls_buffer_download(t->results, results, 0, sizeof t->results);
    status = ls_device_wait(device);
done:
    ls_recording_destroy(recording);
    ls_buffer_destroy(operands);
    ls_buffer_destroy(results);
    return status;
}

static ls_status compare(const ls_device *device, const trial *t, size_t i, size_t precision) {
    const double *in = t->operands[i][precision], *got = t->results[i][precision];
    double expected[FORMULAS];
    if (precision == 0)
        WORK_OUT(float, in, expected);
    else
        WORK_OUT(double, in, expected);

    for (size_t f = 0; f < FORMULAS; f++)
        if (got[f] != expected[f] || !signbit(got[f]) != !signbit(expected[f]))
            return ls_fail(LS_ERR_INPUT, "%s failed its self-test: in %s%s, %s is %a, and on the CPU %a",
                           ls_device_get_info(device)->title, precision == 0 ? "float32" : "float64",
                           i % 4 == 3 ? " with subnormal numbers" : "", formulas[f], got[f], expected[f]);
    return LS_OK;
}

ls_status ls_device_self_test(ls_device *device) {
    trial *t;
    LS_CHECK(LS_ALLOC(t, 1));
    const fenv_t modes = ls_float_modes_enter();

    draw_operands(t);
    ls_status status = compute(device, t);
    for (size_t i = 0; i < (size_t)CASES * PRECISIONS && status == LS_OK; i++)
        status = compare(device, t, i / PRECISIONS, i % PRECISIONS);

    ls_float_modes_leave(&modes);
    free(t);
    return status;
}
