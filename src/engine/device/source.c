#include "engine/device/source.h"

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
    ls_text_printf(source, "%s%s%s", lanes_cl, coefficients_h, tables_h);
    for (int bits = 32; bits <= 64; bits *= 2) {
        ls_text_printf(source, "#define LS_BITS %d\n%s%s%s%s%s", bits, digits_h, formulas_h, sum_cl,
                       descent_cl, muon_cl);
        ls_text_printf(source,
                       "#undef LS_BITS\n#undef LS_ENGINE_SUM_DIGITS_H\n#undef LS_ENGINE_OPTIM_FORMULAS_H\n");
    }
    ls_text_printf(source, "%s", entries_cl);
}
