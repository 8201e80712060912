#include "report/page/page.h"

#include "report/page/sections.h"
#include "run/folder/folder.h"

static const unsigned char STYLE[] = {
#include "style.inc"
};

void ls_draw_page(const ls_findings *runs, size_t count, ls_text *html) {
    const ls_page page = {html, runs, count, ls_min_size(count, LS_MOST_DRAWN_RUNS)};
    ls_text_printf(html,
                   LS_REPORT_HEADING
                   "<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
                   "'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                   "<title>%s · Lockstep</title>\n<style>\n",
                   count > 1 ? ls_count_html(count, "run").text : ls_path_html(runs->folder).text);

    ls_text_append(html, (const char *)STYLE, sizeof STYLE);
    ls_text_printf(html, "</style></head><body><main>\n");

    ls_draw_headline(&page);
    ls_draw_learning(&page);
    ls_draw_parity(&page);
    ls_draw_uncertainty(&page);
    ls_draw_species(&page);
    ls_draw_config_types(&page);
    ls_draw_worst(&page);
    ls_draw_physics(&page);
    ls_draw_dimers(&page);
    ls_draw_ranks(&page);
    ls_draw_settings(&page);

    ls_text_printf(
        html,
        "<footer>Written by Lockstep %s. <code>lockstep report</code> rebuilds this page.</footer>\n"
        "</main></body></html>\n",
        LOCKSTEP_VERSION);
}
