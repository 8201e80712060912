#include "cli/commands/converted.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "data/xyz/compress.h"
#include "potential/networks/table.h"
#include "run/folder/replacing.h"

static bool is_regular(const char *path) {
    struct stat info;
    return !ls_names_descriptor(path) && stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

ls_status ls_check_new_file(const char *path, const char *source) {
    LS_CHECK(ls_prepare_output(path, LS_OUTPUT_CONVERTED, &source, 1));
    if (ls_names_compression(path))
        ls_log(LS_LOG_WARNING, "%s will not be compressed, whatever its name: only data files are", path);
    return LS_OK;
}

ls_status ls_write_converted(ls_status (*write)(const ls_model *model, const char *path),
                             const ls_model *model, const char *path) {
    if (write(model, path) != LS_OK) return LS_ERR_INPUT;
    if (ls_is_quiet() || !is_regular(path)) return LS_OK; /* it may be standard output itself */

    const ls_model_spec *spec = ls_model_get_spec(model);
    const char *names[LS_MAX_TYPES];
    for (size_t type = 0; type < spec->type_count; type++)
        names[type] = spec->type_names[type];
    ls_print_line(LS_PLAIN, "Wrote %s: %s in %s, with %s, a cutoff of %g and energies in %s, for %s", path,
                  ls_network_of(spec)->title, ls_dtype_name(spec->dtype),
                  ls_counted(ls_model_spec_layers(spec), "layer").text, spec->r_max, spec->energy_unit,
                  ls_phrase_list(names, spec->type_count, "and").text);
    return LS_OK;
}
