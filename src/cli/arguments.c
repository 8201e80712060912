#include "cli/arguments.h"

#include <math.h>

#include "data/span.h"

ls_status ls_arguments_cutoff(const ls_arguments *arguments, double *cutoff) {
    *cutoff = 0;
    if (!arguments->cutoff ||
        (ls_span_to_number(ls_span_of(arguments->cutoff), cutoff) && *cutoff > 0 && isfinite(*cutoff)))
        return LS_OK;
    return ls_fail(LS_ERR_INPUT, "--cutoff takes a positive number, not '%s'", arguments->cutoff);
}
