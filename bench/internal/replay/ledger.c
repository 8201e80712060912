#include "ledger.h"

#include <dlfcn.h>

#include "../../probe.h"

enum { MOST_SITES = 256, SLOTS = 1 << 18, KEPT_TIMES = 5 };

typedef struct {
    site site;
    double work, first, correction;
    double on_own_core, on_common_core; /* the same spells' */
} account;

/* The latest times of one spell: on the common core, and on its own. */
typedef struct {
    uint64_t key;
    account *account; /* NULL if the slot is free */
    float seconds[2][KEPT_TIMES];
    uint32_t count[2];
} samples;

static account accounts[MOST_SITES];
static samples table[SLOTS];
static size_t account_count, taken_slots;

static account *account_of(site where) {
    for (account *known = accounts; known < accounts + account_count; known++)
        if (known->site.function == where.function && known->site.is_after == where.is_after) return known;

    if (account_count == MOST_SITES) give_up("the replay has met too many functions");
    accounts[account_count] = (account){where, .correction = 1};
    return &accounts[account_count++];
}

/* Once the table is half full, it takes no new spells. */
void ledger_sample(spell which, bool had_own_core, double seconds) {
    const uint64_t key = key_within(which.key, (uintptr_t)which.site.function + which.site.is_after);
    size_t slot = key % SLOTS;
    while (table[slot].account && table[slot].key != key)
        slot = (slot + 1) % SLOTS;
    if (!table[slot].account) {
        if (taken_slots == SLOTS / 2) return;
        table[slot] = (samples){key, .account = account_of(which.site)};
        taken_slots++;
    }

    table[slot].seconds[had_own_core][table[slot].count[had_own_core]++ % KEPT_TIMES] = (float)seconds;
}

double ledger_correction(site where) {
    return account_of(where)->correction;
}

void ledger_charge(site where, double work, double first) {
    account *charged = account_of(where);
    charged->work += work;
    charged->first += first;
}

/* The median, since an interrupt or the end of an epoch makes one time far too long. */
static double usual_time(const samples *slot, bool had_own_core) {
    double times[KEPT_TIMES];
    size_t count = 0;
    for (; count < KEPT_TIMES && count < slot->count[had_own_core]; count++)
        times[count] = slot->seconds[had_own_core][count];
    return median(times, count);
}

static void find_corrections(void) {
    for (const samples *slot = table; taken_slots && slot < table + SLOTS; slot++) {
        if (slot->count[0] == 0 || slot->count[1] == 0) continue;
        slot->account->on_own_core += usual_time(slot, true);
        slot->account->on_common_core += usual_time(slot, false);
    }

    for (account *each = accounts; each < accounts + account_count; each++) {
        if (each->on_common_core > 0) each->correction = each->on_own_core / each->on_common_core;
        each->on_own_core = each->on_common_core = 0;
    }
}

/* Most of the functions are static, so the reader looks their names up in the file. */
static void write_account(FILE *file, const account *each) {
    Dl_info found;
    const char *address;
    memcpy(&address, &each->site.function, sizeof address);
    if (!dladdr(address, &found)) give_up("the replay cannot place a function");
    fprintf(file, "[\"%s\", %td, %d, %g, %g]", found.dli_fname, address - (const char *)found.dli_fbase,
            each->site.is_after, each->work, each->first);
}

void ledger_write(FILE *file) {
    fputc('[', file);
    for (account *each = accounts; each < accounts + account_count; each++) {
        if (each > accounts) fputs(", ", file);
        write_account(file, each);
    }
    fputc(']', file);
}

void ledger_close_step(void) {
    for (account *each = accounts; each < accounts + account_count; each++)
        each->work = each->first = 0;
    find_corrections();
}
