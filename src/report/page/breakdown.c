/* Errors by species and by config_type. */
#include <math.h>

#include "report/page/sections.h"

static double largest_mae(const ls_category *categories, size_t count, ls_label label) {
    double largest = 0;
    for (const ls_category *category = categories; category < categories + count; category++)
        if (isfinite(category->errors[label].mae)) largest = fmax(largest, category->errors[label].mae);
    return largest;
}

static void put_errors(ls_text *html, const ls_findings *run, ls_label label, const ls_errors *errors,
                       double largest) {
    ls_put_bar_cell(html, ls_error_html(run, label, errors->mae).text, errors->mae, largest);
    ls_text_printf(html, "<td>%s</td>", ls_error_html(run, label, errors->rmse).text);
}

static size_t count_species(const ls_set_findings *set) {
    return set->species_count;
}

static void draw_species(ls_text *html, const ls_findings *run, const ls_set_findings *set) {
    ls_text_printf(html,
                   "<div class=\"scroll\"><table><thead><tr><th "
                   "class=\"text\">Species</th><th>Atoms</th><th>Force MAE<small>%s</small></th>"
                   "<th>RMSE</th><th>Largest</th><th>Labels’ spread</th></tr></thead><tbody>\n",
                   ls_unit_of(run, LS_FORCES).name.text);

    const double largest = largest_mae(set->species, set->species_count, LS_FORCES);
    for (const ls_category *species = set->species; species < set->species + set->species_count; species++) {
        const ls_errors *errors = &species->errors[LS_FORCES];
        ls_text_printf(html, "<tr><th>%s</th><td>%s</td>", ls_name_html(species->name).text,
                       ls_integer_html(species->count).text);
        put_errors(html, run, LS_FORCES, errors, largest);
        ls_text_printf(html, "<td>%s</td><td>%s</td></tr>\n",
                       ls_error_html(run, LS_FORCES, errors->largest).text,
                       ls_error_html(run, LS_FORCES, errors->spread).text);
    }
    ls_text_printf(html, "</tbody></table></div>");
}

void ls_draw_species(const ls_page *page) {
    static const ls_set_section section = {"species", "Errors by species",
                                           "Over the force components of each kind of atom.", count_species,
                                           draw_species};
    ls_draw_for_sets(page, &section);
}

static size_t count_config_types(const ls_set_findings *set) {
    return set->config_type_count == 1 && !*set->config_types->name ? 0 : set->config_type_count;
}

static void draw_config_types(ls_text *html, const ls_findings *run, const ls_set_findings *set) {
    ls_text_printf(
        html, "<div class=\"scroll\"><table><thead><tr><th class=\"text\">config_type</th><th>Frames</th>");
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (set->parity[label].points)
            ls_text_printf(html, "<th>%s MAE<small>%s</small></th><th>RMSE</th>", ls_label_title(label),
                           ls_unit_of(run, label).name.text);
    ls_text_printf(html, "</tr></thead><tbody>\n");

    for (size_t i = 0; i < set->config_type_count; i++) {
        const ls_category *category = &set->config_types[i];
        if (set->other_config_types && i + 1 == set->config_type_count)
            ls_text_printf(html, "<tr><th><em>%s others, together</em></th>",
                           ls_integer_html(set->other_config_types).text);
        else
            ls_text_printf(html, "<tr><th>%s</th>",
                           *category->name ? ls_name_html(category->name).text : "<em>none</em>");
        ls_text_printf(html, "<td>%s</td>", ls_integer_html(category->count).text);
        for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
            if (set->parity[label].points)
                put_errors(html, run, label, &category->errors[label],
                           largest_mae(set->config_types, set->config_type_count, label));
        ls_text_printf(html, "</tr>\n");
    }
    ls_text_printf(html, "</tbody></table></div>");
}

void ls_draw_config_types(const ls_page *page) {
    static const ls_set_section section = {"config-types", "Errors by config_type",
                                           "The worst come first. They show where more data would help most.",
                                           count_config_types, draw_config_types};
    ls_draw_for_sets(page, &section);
}
