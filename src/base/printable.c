#include "base/printable.h"

#include <stdbool.h>

size_t ls_printable_length(const char *bytes, size_t available) {
    /* The least code point that each length may encode. A smaller one has a shorter form. */
    static const unsigned least[] = {0, 0, 0xa0 /* past the C1 controls */, 0x800, 0x10000};
    const unsigned lead = (unsigned char)*bytes;
    if (lead < 0x80) return lead >= ' ' && lead != 0x7f;

    const size_t length = (size_t)(lead >= 0xc0) * 2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (!length || length > available || lead >= 0xf8) return 0;
    unsigned code = lead & 0x7fU >> length;
    for (size_t k = 1; k < length; k++) {
        if (((unsigned char)bytes[k] & 0xc0) != 0x80) return 0;
        code = code << 6 | ((unsigned char)bytes[k] & 0x3f);
    }

    const bool is_surrogate = code >> 11 == 0xd800 >> 11;
    const bool turns_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code >= least[length] && code <= 0x10ffff && !is_surrogate && !turns_text ? length : 0;
}
