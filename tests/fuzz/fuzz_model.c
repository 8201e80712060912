/* safetensors, and the model file in it. An input that starts with { is a header and then the data: it gets
 * the header's length put before it, which few changes would leave right. */
#include <string.h>

#include "base/text.h"
#include "fuzz.h"
#include "potential/file/model_file.h"

static const char *with_length(const char *bytes, size_t size) {
    const char *end = memmem(bytes, size, "}}", 2);
    const uint64_t length = end ? (uint64_t)(end + 2 - bytes) : size;
    ls_text text = {0};
    ls_text_append(&text, (const char *)&length, sizeof length);
    ls_text_append(&text, bytes, size);
    const char *path = file_of(text.bytes, text.length);
    ls_text_release(&text);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = size && *bytes == '{' ? with_length((const char *)bytes, size) : file_of(bytes, size);
    ls_model *model;
    accepted(ls_model_load(path, &model));
    ls_model_destroy(model);
    return 0;
}
