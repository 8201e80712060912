/* Lists of irreps, and e3nn's notation for them: 32x0e+16x1o. */
#ifndef LS_POTENTIAL_IRREPS_LIST_H
#define LS_POTENTIAL_IRREPS_LIST_H

#include "potential/irreps.h"
#include "potential/spec.h"

/* Appends to a list that started zeroed. False if it has that irrep already, or there are no channels. */
bool ls_irreps_add(ls_irreps *list, size_t irrep, size_t channels);

/* A term is 32x1o, or 1o for one channel, or 1y for the parity of a harmonic. False unless each irrep comes
 * once, within LS_MAX_L and LS_MAX_WIDTH. Terms with no channels are left out. */
bool ls_irreps_parse(const char *text, ls_irreps *list);

typedef struct {
    char text[LS_IRREPS * sizeof "4096x4e+"];
} ls_irreps_text;

ls_irreps_text ls_irreps_spell(const ls_irreps *list);

/* Their order counts. */
bool ls_irreps_equal(const ls_irreps *a, const ls_irreps *b);

/* One channel of each harmonic. */
ls_irreps ls_harmonic_irreps(size_t l_max, bool are_even);

/* One channel of each irrep, by degree and even before odd. */
ls_irreps ls_both_parities(size_t l_max);

#endif
