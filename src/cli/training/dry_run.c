#include "cli/training/dry_run.h"

#include <math.h>
#include <string.h>

#include "cli/terminal.h"
#include "config/config.h"
#include "config/secrets.h"
#include "run/trial.h"

/* Lists each value that was written with ${...}, and what it became. */
static void list_interpolations(const ls_node *written, const ls_node *resolved, ls_text *text) {
    if (!resolved || resolved->progress != LS_RESOLVED) return; /* it was passed over, or replaced */
    if (strstr(written->text, "${") && !ls_secret_stand_in(resolved)) {
        ls_text_printf(text, "  %s: %s is ", ls_node_path(written).text, written->text);
        ls_config_write_inline(resolved, text);
        ls_text_printf(text, "\n");
    }

    size_t index = 0;
    LS_EACH_CHILD(child, written) {
        list_interpolations(
            child, child->key ? ls_node_child(resolved, child->key) : ls_node_item(resolved, index++), text);
    }
}

static double in_megabytes(size_t bytes) {
    return ceil((double)bytes / 1e5) / 10;
}

/* The figures are for a job with one device. More devices divide the batch between them. */
static ls_status print_device_memory(const ls_run *run) {
    ls_device_needs needs;
    LS_CHECK(ls_fit_device_needs(run->fit, ls_run_step_frames(run), &needs));
    if (needs.least_wave == SIZE_MAX) {
        ls_print_field("GPU", "the largest frame, of %zu atoms, is too large for any",
                       needs.largest.frame.atom_count);
        return LS_OK;
    }

    const size_t fixed = needs.engine + needs.model, wave = ls_max_size(needs.batch, needs.least_wave);
    if (needs.batch == SIZE_MAX)
        ls_print_field("GPU", "at least %.1f MB, in waves", in_megabytes(fixed + needs.least_wave));
    else
        ls_print_field("GPU", "about %.1f MB, or at least %.1f MB in waves",
                       in_megabytes(fixed + wave + needs.store), in_megabytes(fixed + needs.least_wave));

    const struct {
        const char *what;
        size_t bytes;
    } parts[] = {{"weights, gradients and optimizer", needs.engine},
                 {"model's working weights and tables", needs.model},
                 {"largest batch, as one wave", needs.batch},
                 {"largest frame, as the least wave", needs.least_wave},
                 {"frames that stay there if they fit", needs.store}};
    for (size_t k = 0; k < LS_COUNT(parts); k++)
        if (parts[k].bytes && parts[k].bytes != SIZE_MAX)
            ls_print_field("", "%9.1f MB for the %s", in_megabytes(parts[k].bytes), parts[k].what);
    return LS_OK;
}

static ls_status print_plan(const ls_run *run, double megabytes) {
    ls_print_field("memory",
                   "about %.0f MiB in each rank at the peak, and up to %.0f MiB of cached neighbour lists",
                   megabytes, ls_fit_cache_megabytes(run->fit));
    LS_CHECK(print_device_memory(run));

    ls_text text = {0};
    ls_text_printf(&text, "\nIn place of what the config asks for:%s\n",
                   run->plan->remarks ? "" : " nothing");
    for (const ls_remark *remark = run->plan->remarks; remark; remark = remark->next)
        for (const ls_remark *each = remark; each; each = each->repeat)
            ls_text_printf(&text, "  %s: %s\n", each->subject, each->text);

    ls_text_printf(&text, "\nInterpolations:\n");
    list_interpolations(run->config, run->plan->root, &text);

    ls_text_printf(&text, "\nThe resolved config:\n");
    const ls_status status = ls_config_write(run->plan->root, &text);
    ls_text_printf(&text, "\nThis was a dry run: nothing was trained.\n");
    if (status == LS_OK) ls_print_lines(ls_text_string(&text));
    ls_text_release(&text);
    return status;
}

ls_status ls_print_dry_run(const ls_run *run) {
    double megabytes = 0;
    LS_CHECK(ls_try_largest_frames(run, &megabytes));
    return ls_world_agree(run->world, ls_world_rank(run->world) == 0 ? print_plan(run, megabytes) : LS_OK);
}
