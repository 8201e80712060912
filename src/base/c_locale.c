#include "base/c_locale.h"

static locale_t c_locale;

__attribute__((constructor)) static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t ls_use_c_locale(void) {
    return uselocale(c_locale);
}
