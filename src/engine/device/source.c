#include "engine/device/source.h"

#include "base/device/text.h"
#include "base/memory.h"
#include "coefficients.h.h"
#include "descent.cl.h"
#include "digits.h.h"
#include "entries.cl.h"
#include "formulas.h.h"
#include "lanes.cl.h"
#include "muon.cl.h"
#include "sum.cl.h"
#include "tables.h.h"

/* One launch serves tensors of both precisions, so what depends on the precision stands in the text twice. */
void ls_engine_kernel_source(ls_text *source) {
    const char *const common[] = {lanes_cl, coefficients_h, tables_h};
    const char *const by_precision[] = {digits_h, formulas_h, sum_cl, descent_cl, muon_cl};
    ls_kernel_text_start(source, LS_F32);
    ls_kernel_text_add(source, common, LS_COUNT(common));

    for (int bits = 32; bits <= 64; bits *= 2) {
        ls_kernel_text_set_precision(source, bits == 32 ? LS_F32 : LS_F64);
        ls_text_printf(source, "#define LS_BITS %d\n", bits);
        ls_kernel_text_add(source, by_precision, LS_COUNT(by_precision));
        ls_text_printf(source,
                       "#undef LS_BITS\n#undef LS_ENGINE_SUM_DIGITS_H\n#undef LS_ENGINE_OPTIM_FORMULAS_H\n");
    }

    ls_text_printf(source, "%s", entries_cl);
}
