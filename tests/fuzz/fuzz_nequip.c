/* nequip's checkpoints and packages. */
#include "base/memory.h"
#include "model_archive.h"

static const char *const fixtures[] = {
    FIXTURES "exchange/nequip_full.ckpt",          FIXTURES "exchange/nequip_plain.nequip.zip",
    FIXTURES "exchange/nequip_plain.ckpt",         FIXTURES "exchange/allegro_spline.ckpt",
    FIXTURES "exchange/allegro_spline.nequip.zip", FIXTURES "exchange/allegro_bessel.nequip.zip",
    FIXTURES "exchange/older_nequip.ckpt",         FIXTURES "exchange/older_nequip.nequip.zip",
    FIXTURES "exchange/older_allegro.nequip.zip",
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    import_input(fixtures, LS_COUNT(fixtures), bytes, size);
    return 0;
}
