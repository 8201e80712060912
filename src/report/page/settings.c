/* What was run: one run's config, or where those of several differ. */
#include <string.h>

#include "report/page/sections.h"

enum { CONFIG_BYTES = 200000, MOST_DIFFERENCES = 100 };

static void put_fact(ls_text *html, const char *name, const char *text) {
    if (text)
        ls_text_printf(html, "<tr><th>%s</th><td class=\"text\">%s</td></tr>\n", name,
                       ls_name_html(text).text);
}

static void draw_one(const ls_page *page) {
    ls_text *html = page->html;
    const ls_findings *run = page->runs;
    ls_section_start(
        page, "settings", "Settings",
        "With the data, the config decides the result. The launch decides only how fast it comes.");

    ls_text_printf(html, "<div class=\"scroll\"><table class=\"list\"><tbody>\n");
    put_fact(html, "Model", run->model);
    put_fact(html, "Weights", run->weights);
    for (const ls_set_findings *set = run->sets; set < run->sets + run->set_count; set++)
        if (set->path)
            ls_text_printf(html, "<tr><th>%s</th><td class=\"text\">%s</td></tr>\n",
                           ls_set_title(run, set).text, ls_path_html(set->path).text);

    put_fact(html, "Batch", run->batch ? ls_count_html(run->batch, "frame").text : NULL);
    put_fact(html, "Stopped by", run->steps ? run->stop_reason : NULL);
    put_fact(html, "Strategy", run->strategy);
    put_fact(html, "Nodes", run->nodes ? ls_integer_html(run->nodes).text : NULL);
    put_fact(html, "ISA", run->isa);
    put_fact(html, "Release", run->version);
    ls_text_printf(html, "</tbody></table></div>\n");

    if (run->config_text) {
        ls_text_printf(
            html,
            "<details><summary><b>config.yaml</b> <span>with every value resolved</span></summary><pre>");
        const bool is_whole = ls_put_text(html, run->config_text, CONFIG_BYTES);
        ls_text_printf(html, "</pre>%s</details>\n",
                       is_whole ? "" : "<p>The rest is in the run’s folder.</p>");
    }
    ls_section_end(page);
}

/* Whether the runs differ in a key, and `owner` is the first of them to have it. */
static bool is_new_difference(const ls_page *page, size_t owner, const ls_setting *setting) {
    bool differs = false;
    for (size_t i = 0; i < page->drawn; i++) {
        const char *value = ls_findings_setting(&page->runs[i], setting->key);
        if (value && i < owner) return false;
        differs |= !value || strcmp(value, setting->value) != 0;
    }
    return differs;
}

static void put_difference(const ls_page *page, const char *key) {
    ls_text_printf(page->html, "<tr><th>%s</th>", ls_path_html(key).text);
    for (size_t i = 0; i < page->drawn; i++) {
        const char *value = ls_findings_setting(&page->runs[i], key);
        ls_text_printf(page->html, "<td class=\"text\">%s</td>", value ? ls_name_html(value).text : "–");
    }
    ls_text_printf(page->html, "</tr>\n");
}

static void draw_several(const ls_page *page) {
    ls_text *html = page->html;
    ls_section_start(page, "settings", "Settings", "The keys in which the resolved configs differ.");

    ls_text_printf(html,
                   "<div class=\"scroll\"><table class=\"list\"><thead><tr><th class=\"text\">Key</th>");
    for (size_t i = 0; i < page->drawn; i++) {
        ls_text_printf(html, "<th class=\"text\">");
        ls_put_run_key(page, i);
        ls_text_printf(html, "</th>");
    }
    ls_text_printf(html, "</tr></thead><tbody>\n");

    size_t count = 0;
    bool is_cut = false;
    for (size_t i = 0; i < page->drawn; i++) {
        const ls_findings *run = &page->runs[i];
        is_cut |= run->setting_count == LS_MOST_SETTINGS;
        for (const ls_setting *setting = run->settings; setting < run->settings + run->setting_count;
             setting++)
            if (is_new_difference(page, i, setting) && count++ < MOST_DIFFERENCES)
                put_difference(page, setting->key);
    }
    ls_text_printf(html, "</tbody></table></div>\n");

    if (count > MOST_DIFFERENCES)
        ls_text_printf(html, "<p>And %s more.</p>\n", ls_integer_html(count - MOST_DIFFERENCES).text);
    if (is_cut)
        ls_text_printf(html, "<p>Only the first %d keys of a config are compared.</p>\n", LS_MOST_SETTINGS);
    if (!count) ls_text_printf(html, "<p>There are none.</p>\n");
    ls_section_end(page);
}

void ls_draw_settings(const ls_page *page) {
    if (page->count > 1)
        draw_several(page);
    else
        draw_one(page);
}
