/* The files of MACE and SevenNet, and those of nequip's early releases. */
#include "base/memory.h"
#include "model_archive.h"

static const char *const fixtures[] = {
    FIXTURES "mace/tiny_two_heads.model",
    FIXTURES "mace/tiny_nonlinear.model",
    FIXTURES "mace/tiny_old.model",
    FIXTURES "sevennet/oldest.pth",
    FIXTURES "sevennet/two_modes.pth",
    FIXTURES "sevennet/both_parities.pth",
    FIXTURES "sevennet/rare.pth",
    FIXTURES "exchange/early_even.ckpt",
    FIXTURES "exchange/early_even.nequip.zip",
    FIXTURES "exchange/earliest_parity.ckpt",
    FIXTURES "exchange/earliest_parity.nequip.zip",
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    import_input(fixtures, LS_COUNT(fixtures), bytes, size);
    return 0;
}
