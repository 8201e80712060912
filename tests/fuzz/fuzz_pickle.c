/* The pickle reader, and the look-ups in what it made. */
#include <string.h>

#include "fuzz.h"
#include "pickle/pickle.h"

static bool is_expected(const char *name) {
    return strncmp(name, "os.", 3) != 0;
}

static void visit(const ls_pickled *record, size_t depth, size_t *budget) {
    if (!record || depth > 50 || !*budget) return;
    --*budget;
    for (const char *at = ls_pickled_text(record); *at && at < record->text + 100; at++)
        require((unsigned char)*at >= ' ');
    for (size_t i = 0; i < ls_pickled_length(record) && *budget; i++) {
        require(ls_pickled_item(record, i));
        visit(ls_pickled_item(record, i), depth + 1, budget);
    }
    for (size_t i = 0; i < ls_pickled_entries(record) && *budget; i++) {
        require(ls_pickled_get(record, ls_pickled_key(record, i)));
        visit(ls_pickled_value(record, i), depth + 1, budget);
    }
    visit(record->arguments, depth + 1, budget);
    visit(record->state, depth + 1, budget);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    ls_pool pool = {0};
    const ls_pickled *root;
    size_t budget = 10000;
    if (accepted(ls_pickle_read(&pool, bytes, size, is_expected, &root))) {
        require(root);
        visit(root, 0, &budget);
    }
    ls_pool_release(&pool);
    return 0;
}
