#include "base/device/text.h"

#include <string.h>

#include "elementary.c.h"
#include "elementary.h.h"
#include "formula.cl.h"

void ls_kernel_text_set_precision(ls_text *text, ls_dtype of_vectors) {
    ls_text_printf(
        text,
        "#undef ls_real\n#undef LS_BY_PRECISION\n#define ls_real %s\n#define LS_BY_PRECISION(f32, f64) %s\n",
        of_vectors == LS_F32 ? "float" : "double", of_vectors == LS_F32 ? "f32" : "f64");
}

void ls_kernel_text_start(ls_text *text, ls_dtype of_vectors) {
    ls_kernel_text_set_precision(text, of_vectors);
    ls_kernel_text_add(text, (const char *[]){formula_cl, elementary_h, elementary_c}, 3);
}

void ls_kernel_text_add(ls_text *text, const char *const *files, size_t count) {
    for (size_t k = 0; k < count; k++)
        for (const char *line = files[k], *end; *line; line = end + (*end != 0)) {
            end = strchrnul(line, '\n');
            if (!ls_starts_with(line, "#include")) ls_text_append(text, line, (size_t)(end - line));
            ls_text_append(text, "\n", 1);
        }
}
