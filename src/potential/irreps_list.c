#include "potential/irreps_list.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ls_irreps_add(ls_irreps *list, size_t irrep, size_t channels) {
    if (!channels || list->channels[irrep]) return false;
    list->channels[irrep] = channels;
    list->order[list->count++] = irrep;
    return true;
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " ");
}

static bool parse_term(const char **at, ls_irreps *list) {
    char *end;
    if (!isdigit((unsigned char)**at)) return false;
    size_t l = strtoul(*at, &end, 10), channels = 1;
    if (*end == 'x' && isdigit((unsigned char)end[1])) {
        channels = l;
        l = strtoul(end + 1, &end, 10);
    }
    if (l > LS_MAX_L || channels > LS_MAX_WIDTH || !*end || !strchr("eoy", *end)) return false;

    *at = skip_spaces(end + 1);
    return !channels ||
           ls_irreps_add(list, *end == 'y' ? ls_harmonic_irrep(l) : 2 * l + (*end == 'o'), channels);
}

bool ls_irreps_parse(const char *text, ls_irreps *list) {
    *list = (ls_irreps){0};
    for (const char *at = skip_spaces(text); parse_term(&at, list); at = skip_spaces(at + 1))
        if (*at != '+') return !*at;
    return false;
}

ls_irreps_text ls_irreps_spell(const ls_irreps *list) {
    ls_irreps_text spelt = {""};
    for (size_t place = 0; place < list->count; place++) {
        const size_t irrep = list->order[place], used = strlen(spelt.text);
        snprintf(spelt.text + used, sizeof spelt.text - used, "%s%zux%zu%c", place ? "+" : "",
                 list->channels[irrep], ls_degree(irrep), "eo"[irrep % 2]);
    }
    return spelt;
}

bool ls_irreps_equal(const ls_irreps *a, const ls_irreps *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

ls_irreps ls_harmonic_irreps(size_t l_max, bool are_even) {
    ls_irreps list = {0};
    for (size_t l = 0; l <= l_max; l++)
        ls_irreps_add(&list, are_even ? 2 * l : ls_harmonic_irrep(l), 1);
    return list;
}

ls_irreps ls_both_parities(size_t l_max) {
    ls_irreps list = {0};
    for (size_t irrep = 0; ls_degree(irrep) <= l_max; irrep++)
        ls_irreps_add(&list, irrep, 1);
    return list;
}
