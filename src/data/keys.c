#include "data/keys.h"

#include "data/span.h"

const char *const ls_key_names[LS_KEY_COUNT] = {"energy", "forces", "stress", "virial",
                                                "pos",    "Z",      "cell",   "pbc"};

ls_status ls_label_keys_parse(const char *text, ls_pool *pool, ls_label_keys *keys) {
    bool named[LS_KEY_COUNT] = {false};
    ls_span rest = ls_span_of(text);
    do {
        const ls_span entry = ls_span_take_until(&rest, ',');
        ls_span value = entry;
        const ls_span label = ls_span_trim(ls_span_take_until(&value, '='));
        size_t key = 0;
        while (key < LS_KEY_COUNT && !ls_span_is(label, ls_key_names[key]))
            key++;

        if (key == LS_KEY_COUNT || !memchr(entry.at, '=', ls_span_length(entry)))
            return ls_fail(LS_ERR_INPUT,
                           "--keys has '%s', expected energy=KEY, forces=KEY, stress=KEY or virial=KEY, "
                           "or for npz pos, Z, cell or pbc",
                           ls_show(entry).text);

        if (named[key]) return ls_fail(LS_ERR_INPUT, "--keys names %s twice", ls_key_names[key]);
        named[key] = true;
        value = ls_span_trim(value);
        keys->of[key] = ls_pool_format(pool, "%.*s", (int)ls_span_length(value), value.at);
        if (!keys->of[key]) return LS_ERR_MEMORY;
    } while (rest.at < rest.end);
    return LS_OK;
}
