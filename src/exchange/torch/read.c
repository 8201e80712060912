#include "exchange/torch/read.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/dtype.h"
#include "base/text.h"

#define GIVE_INSTEAD "give the checkpoint (.ckpt, .pth), package (.nequip.zip) or plain .model file"
#define TOO_OLD                                                                                              \
    "nequip 0.6 or earlier, whose networks differ from today's: train anew, from `lockstep convert "         \
    "OLD_CONFIG`"

enum { MOST_VIEWS = 4 }; /* tensors may share storage, but not make a small file stand for a huge model */

typedef enum { NO_FILE, ZIP, FLAT_ZIP, BARE_PICKLE, SAFETENSORS, OTHER } container;

/* torch puts all members of a zip archive in one folder, and NumPy does not. The first member's header has
 * its name and that name's length. */
static bool starts_in_folder(const unsigned char *header, size_t size) {
    enum { LENGTH_AT = 26, NAME_AT = 30 };
    const size_t length = header[LENGTH_AT] | (size_t)header[LENGTH_AT + 1] << 8;
    return size > NAME_AT && memchr(header + NAME_AT, '/', ls_min_size(length, size - NAME_AT));
}

/* A pipe is never opened, since its first bytes would be lost. */
static container container_of(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0) return NO_FILE;
    if (!S_ISREG(info.st_mode)) return OTHER;
    FILE *stream = fopen(path, "rbe");
    if (!stream) return NO_FILE;

    unsigned char start[512] = {0};
    const size_t size = fread(start, 1, sizeof start, stream);
    fclose(stream);

    if (memcmp(start, "PK\3\4", 4) == 0) return starts_in_folder(start, size) ? ZIP : FLAT_ZIP;
    if (start[7] == 0 && start[8] == '{') return SAFETENSORS; /* after the header's length */
    return memcmp(start, "\x80\x02\x8a\x0a", 4) == 0 ? BARE_PICKLE : OTHER;
}

bool ls_is_torch_file(const char *path) {
    const container found = container_of(path);
    const char *dot = strrchr(path, '.');
    return found == ZIP || found == FLAT_ZIP || found == BARE_PICKLE ||
           (found == OTHER && dot && ls_is_among(dot, " .ckpt .zip .pth .pt .pt2 .model "));
}

bool ls_holds_weights(const char *path) {
    const container found = container_of(path);
    const char *dot = strrchr(path, '.');
    if (found == SAFETENSORS || (dot && strcmp(dot, ".safetensors") == 0)) return true;
    return found != FLAT_ZIP && !(dot && strcmp(dot, ".npz") == 0) && ls_is_torch_file(path);
}

static ls_status check_container(const char *path) {
    switch (container_of(path)) {
    case ZIP:
    case FLAT_ZIP: return LS_OK;
    case NO_FILE: return ls_fail(LS_ERR_INPUT, "%s", strerror(errno));
    case BARE_PICKLE:
        return ls_fail(LS_ERR_INPUT, "this is in the format of torch before 1.6: " GIVE_INSTEAD);
    case SAFETENSORS: return ls_fail(LS_ERR_INPUT, "this is a safetensors file, which needs no import");
    default:
        return ls_fail(LS_ERR_INPUT, "this is no zip archive, as the files of nequip, SevenNet and MACE are");
    }
}

/* Whether a pickle may refer to this name. No name is ever called, so this guards nothing here. It tells
 * the user of a file that would harm them in Python, and names the extension that a model needs. */
static bool is_expected(const char *name) {
    static const char PACKAGES[] =
        " torch e3nn nequip allegro mace sevenn lightning pytorch_lightning lightning_fabric "
        "omegaconf numpy collections datetime pathlib typing copyreg copy_reg ";
    static const char BUILTINS[] = " bool bytearray bytes complex dict float frozenset getattr int list long "
                                   "object range set slice str tuple unicode ";
    char package[32];
    snprintf(package, sizeof package, "%.*s", (int)strcspn(name, "."), name);
    if (ls_is_among(package, " builtins __builtin__ ")) return ls_is_among(strchr(name, '.') + 1, BUILTINS);
    return ls_is_among(package, PACKAGES) || strcmp(name, "_codecs.encode") == 0;
}

/* The first member that is called FOLDER/TAIL. */
static const ls_zip_member *find_in_any_folder(const ls_zip *zip, const char *tail) {
    for (const ls_zip_member *member = zip->members; member < zip->members + zip->count; member++) {
        const char *slash = strchr(member->name, '/');
        if (slash && strcmp(slash + 1, tail) == 0) return member;
    }
    return NULL;
}

static ls_status refuse_deployed(const ls_zip *zip) {
    if (find_in_any_folder(zip, "extra/nequip_version"))
        return ls_fail(LS_ERR_INPUT, "this is a deployed model of " TOO_OLD);
    if (find_in_any_folder(zip, "constants.pkl"))
        return ls_fail(LS_ERR_INPUT,
                       "this is a compiled TorchScript model: " GIVE_INSTEAD " that it came from");
    for (size_t i = 0; i < zip->count; i++)
        if (strstr(zip->members[i].name, "data/aotinductor/"))
            return ls_fail(LS_ERR_INPUT,
                           "this is a compiled AOTInductor model: " GIVE_INSTEAD " that it came from");
    return LS_OK;
}

ls_status ls_torch_read(ls_pool *pool, const char *path, ls_torch_file *file) {
    *file = (ls_torch_file){.pool = pool};
    LS_CHECK(check_container(path));
    LS_CHECK(ls_zip_read(pool, path, &file->zip));
    LS_CHECK(refuse_deployed(&file->zip));

    const ls_zip_member *pickle = find_in_any_folder(&file->zip, "model/eager_model.pkl");
    file->is_package = pickle != NULL;
    if (!pickle) pickle = find_in_any_folder(&file->zip, "data.pkl");
    if (!pickle)
        return ls_fail(LS_ERR_INPUT, "this zip archive has neither a checkpoint's data.pkl nor a package's "
                                     "model/eager_model.pkl");

    file->folder = ls_pool_format(pool, "%.*s/", (int)strcspn(pickle->name, "/"), pickle->name);
    if (!file->folder) return LS_ERR_MEMORY;

    const ls_zip_member *order = ls_torch_member(file, "byteorder");
    if (order && strcmp(order->bytes, "little") != 0)
        return ls_fail(LS_ERR_INPUT, "its byte order is not little-endian");
    return ls_pickle_read(pool, pickle->bytes, pickle->size, is_expected, &file->root);
}

const ls_zip_member *ls_torch_member(const ls_torch_file *file, const char *name) {
    char whole[2048];
    snprintf(whole, sizeof whole, "%s%s", file->folder, name);
    return ls_zip_find(&file->zip, whole);
}

static bool is_call_of(const ls_pickled *record, const char *name) {
    return record && record->kind == LS_PICKLED_OBJECT && strcmp(record->text, name) == 0;
}

static ls_status find_dtype(const char *type, ls_dtype *dtype) {
    static const char *const storages[] = {[LS_F32] = "torch.FloatStorage",
                                           [LS_F64] = "torch.DoubleStorage",
                                           [LS_I32] = "torch.IntStorage",
                                           [LS_I64] = "torch.LongStorage",
                                           [LS_U8] = "torch.BoolStorage"};
    for (*dtype = 0; *dtype < LS_COUNT(storages); ++*dtype)
        if (strcmp(type, storages[*dtype]) == 0) return LS_OK;
    return ls_fail(LS_ERR_INPUT, "it is stored as '%.100s'; expected float32 or float64", type);
}

/* The id is ("storage", type, key, device, count). */
static ls_status find_storage(const ls_torch_file *file, const ls_pickled *stored, ls_dtype *dtype,
                              const ls_zip_member **member) {
    const ls_pickled *id = stored && stored->kind == LS_PICKLED_STORED ? stored->arguments : NULL;
    LS_CHECK(find_dtype(ls_pickled_text(ls_pickled_item(id, 1)), dtype));

    char name[64];
    if (file->is_package)
        snprintf(name, sizeof name, ".data/%zu.storage", ls_pickled_size(ls_pickled_item(id, 2)));
    else
        snprintf(name, sizeof name, "data/%.32s", ls_pickled_text(ls_pickled_item(id, 2)));
    *member = ls_torch_member(file, name);
    return *member ? LS_OK : ls_fail(LS_ERR_INPUT, "its storage, %s, is not in the archive", name);
}

/* Fills the shape and strides, and makes sure that every element lies within the storage's `room`. */
static ls_status read_view(const ls_pickled *arguments, size_t room, ls_named_array *out, size_t *strides) {
    const ls_pickled *shape = ls_pickled_item(arguments, 2), *steps = ls_pickled_item(arguments, 3);
    out->rank = ls_pickled_length(shape);
    if (out->rank > LS_MAX_RANK || ls_pickled_length(steps) != out->rank)
        return ls_fail(LS_ERR_INPUT, "its shape is malformed, or has more than %d axes", LS_MAX_RANK);

    size_t last = ls_pickled_size(ls_pickled_item(arguments, 1)), reach;
    bool overflows = false;
    out->count = 1;
    for (size_t axis = 0; axis < out->rank; axis++) {
        out->shape[axis] = ls_pickled_size(ls_pickled_item(shape, axis));
        strides[axis] = ls_pickled_size(ls_pickled_item(steps, axis));
        overflows |= __builtin_mul_overflow(out->count, out->shape[axis], &out->count);
        if (!out->shape[axis]) continue;
        overflows |= __builtin_mul_overflow(out->shape[axis] - 1, strides[axis], &reach);
        overflows |= __builtin_add_overflow(last, reach, &last);
    }

    if (overflows || out->count > room || (out->count && last >= room))
        return ls_fail(LS_ERR_INPUT, "it reaches past the end of its storage, which has %zu values", room);
    return LS_OK;
}

/* Trailing axes that lie end to end in the storage are copied as one run. */
static void copy_view(const char *first, const size_t *strides, const ls_named_array *out) {
    const size_t size = ls_dtype_size(out->dtype);
    size_t run = 1, outer = out->rank;
    while (outer > 0 && (strides[outer - 1] == run || out->shape[outer - 1] == 1))
        run *= out->shape[--outer];

    for (size_t i = 0; i < out->count; i += run) {
        size_t from = 0, rest = i / run;
        for (size_t axis = outer; axis-- > 0; rest /= out->shape[axis])
            from += rest % out->shape[axis] * strides[axis];
        memcpy((char *)out->values + i * size, first + from * size, run * size);
    }
}

static ls_status read_tensor(ls_torch_file *file, const ls_pickled *record, ls_named_array *out) {
    if (is_call_of(record, "torch._utils._rebuild_parameter")) record = ls_pickled_item(record->arguments, 0);
    if (!is_call_of(record, "torch._utils._rebuild_tensor_v2"))
        return ls_fail(LS_ERR_INPUT, "it is no plain tensor");

    const ls_zip_member *storage;
    size_t strides[LS_MAX_RANK];
    LS_CHECK(find_storage(file, ls_pickled_item(record->arguments, 0), &out->dtype, &storage));
    const size_t size = ls_dtype_size(out->dtype),
                 offset = ls_pickled_size(ls_pickled_item(record->arguments, 1));
    LS_CHECK(read_view(record->arguments, storage->size / size, out, strides));

    file->tensor_bytes += out->count * size;
    if (file->tensor_bytes / MOST_VIEWS > file->zip.unpacked_size)
        return ls_fail(LS_ERR_INPUT, "the tensors come to more than the limit of %d times the archive",
                       MOST_VIEWS);

    out->values = ls_pool_alloc(file->pool, out->count, size);
    if (!out->values) return LS_ERR_MEMORY;
    if (out->count) copy_view((const char *)storage->bytes + offset * size, strides, out);
    return LS_OK;
}

ls_status ls_torch_tensor(ls_torch_file *file, const ls_pickled *record, const char *name,
                          ls_named_array *out) {
    *out = (ls_named_array){.name = name};
    ls_status status = read_tensor(file, record, out);
    if (status == LS_OK && out->dtype != LS_F32 && out->dtype != LS_F64)
        status = ls_fail(LS_ERR_INPUT, "it is stored as %s; expected float32 or float64",
                         ls_dtype_name(out->dtype));
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%.300s", name);
}

static double number_at(const ls_named_array *array, size_t i) {
    switch (array->dtype) {
    case LS_I32: return ((const int32_t *)array->values)[i];
    case LS_I64: return (double)((const int64_t *)array->values)[i];
    case LS_U8: return ((const uint8_t *)array->values)[i];
    default: return ls_real_get(array->dtype, array->values, i);
    }
}

ls_status ls_torch_numbers(ls_torch_file *file, const ls_pickled *record, const char *name,
                           ls_named_array *out) {
    *out = (ls_named_array){.name = name};
    const ls_status status = read_tensor(file, record, out);
    if (status != LS_OK) return ls_fail_within(status, "%.300s", name);
    if (out->dtype == LS_F64) return LS_OK;

    double *numbers;
    LS_CHECK(LS_POOL_ALLOC(file->pool, numbers, out->count));
    for (size_t i = 0; i < out->count; i++)
        numbers[i] = number_at(out, i);
    out->dtype = LS_F64;
    out->values = numbers;
    return LS_OK;
}
