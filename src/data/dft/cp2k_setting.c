#include "data/dft/cp2k_setting.h"

#include "data/dft/cp2k_files.h"
#include "data/dft/steps.h"

typedef struct {
    ls_cp2k_setting *setting;
    ls_lines lines;
    ls_cp2k_cell last; /* the restart file's */
    size_t cell_depth; /* 1 in &CELL, and more in its &CELL_REF */
    unsigned vectors;  /* a bit for each that has been read */
    bool is_in_subsystem;
} reader;

static ls_status add_cell(ls_cp2k_setting *setting, const ls_cp2k_cell *cell) {
    LS_CHECK(LS_RESERVE(setting->cells, setting->capacity, setting->count + 1));
    setting->cells[setting->count++] = *cell;
    for (int k = 0; k < 9; k++)
        setting->varies |= cell->vectors[k / 3][k % 3] != setting->cells->vectors[k / 3][k % 3];
    return LS_OK;
}

/* The step, the time, three vectors and the volume. */
static ls_status take_cell_row(void *context, ls_span line) {
    const reader *r = context;
    const bool is_cut_off = r->lines.is_unended && r->lines.number > 1 && ls_span_count_words(line) < 12;
    if (*line.at == '#' || is_cut_off) return LS_OK;

    ls_span rest = line;
    double v[11];
    if (!ls_take_fields(&rest, 11, v))
        return ls_fail(LS_ERR_INPUT, "expected a step, a time and three cell vectors, found '%s'",
                       ls_show(line).text);
    ls_cp2k_cell cell = {.step = v[0]};
    memcpy(cell.vectors, v + 2, sizeof cell.vectors);
    return add_cell(r->setting, &cell);
}

static ls_status take_cell_keyword(reader *r, ls_span keyword, ls_span rest) {
    for (int k = 0; k < 3; k++) {
        if (ls_span_is(keyword, "PERIODIC"))
            r->setting->periodic[k] = memchr(rest.at, "XYZ"[k], ls_span_length(rest)) != NULL;
        if (ls_span_length(keyword) != 1 || *keyword.at != "ABC"[k]) continue;
        if (!ls_take_fields(&rest, 3, r->last.vectors[k]))
            return ls_fail(LS_ERR_INPUT, "the cell vector %c is not three numbers", "ABC"[k]);
        r->vectors |= 1U << k;
    }
    return LS_OK;
}

/* CP2K writes this file itself, in capitals and in Å. Only the first cell is that of the whole system. */
static ls_status take_restart_line(void *context, ls_span line) {
    reader *r = context;
    if (r->lines.is_unended) return LS_OK;
    const ls_span keyword = ls_span_take_word(&line);
    if (r->cell_depth > 0) {
        if (ls_span_is(keyword, "&END"))
            r->cell_depth--;
        else if (*keyword.at == '&')
            r->cell_depth++;
        return r->cell_depth == 1 ? take_cell_keyword(r, keyword, line) : LS_OK;
    }

    r->is_in_subsystem |= ls_span_is(keyword, "&SUBSYS");
    if (ls_span_is(keyword, "&CELL") && r->is_in_subsystem && !r->vectors) r->cell_depth = 1;
    r->setting->may_fix_atoms |= ls_span_is(keyword, "&FIXED_ATOMS");
    if (ls_span_is(keyword, "RUN_TYPE")) r->setting->varies |= ls_span_has(line, "CELL_OPT");
    if (ls_span_is(keyword, "ENSEMBLE"))
        r->setting->varies |= ls_span_has(line, "NP") || ls_span_has(line, "MSST") ||
                              ls_span_has(line, "HYDROSTATICSHOCK") || ls_span_has(line, "REFTRAJ");
    return LS_OK;
}

static ls_status scan(const ls_cp2k_path *path, ls_status (*take)(void *, ls_span), reader *r) {
    if (!path->exists) return LS_OK;
    ls_status status = ls_lines_open(&r->lines, path->text);
    status = status == LS_OK ? ls_each_line(&r->lines, take, r) : ls_fail_within(status, "%s", path->text);
    ls_lines_close(&r->lines);
    return status;
}

ls_status ls_cp2k_setting_read(const char *path, ls_cp2k_setting *setting) {
    const ls_cp2k_path cells = ls_cp2k_find(path, LS_CP2K_CELL),
                       restart = ls_cp2k_find(path, LS_CP2K_RESTART);
    *setting = (ls_cp2k_setting){.periodic = {true, true, true}, .may_fix_atoms = !restart.exists};
    reader r = {.setting = setting};
    LS_CHECK(scan(&restart, take_restart_line, &r));
    LS_CHECK(scan(&cells, take_cell_row, &r));
    if (setting->count) return LS_OK;

    if (setting->varies)
        return ls_fail(
            LS_ERR_INPUT,
            "%s: the run's cell may vary, but there is no %s with the cell of each step, which CP2K "
            "writes under MOTION/PRINT/CELL",
            path, cells.text);

    if (r.vectors == (1U << 3) - 1) return add_cell(setting, &r.last);
    return ls_fail(
        LS_ERR_INPUT,
        "%s: CP2K's positions have no cell, and neither %s nor %s gives one. For a fixed cell, write "
        "the line '0 0 Ax Ay Az Bx By Bz Cx Cy Cz', in Angstrom, into the first",
        path, cells.text, restart.text);
}

void ls_cp2k_setting_release(ls_cp2k_setting *setting) {
    free(setting->cells);
}

const ls_cp2k_cell *ls_cp2k_cell_at(ls_cp2k_setting *setting, double step) {
    if (!setting->varies) return setting->cells;
    while (setting->next < setting->count && setting->cells[setting->next].step < step)
        setting->next++;
    const bool is_written = setting->next < setting->count && setting->cells[setting->next].step == step;
    return is_written ? &setting->cells[setting->next++] : NULL;
}
