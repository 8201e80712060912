/* A tensor is _rebuild_tensor_v2(storage, offset, shape, strides, ...), and its storage
 * _load_from_bytes(BYTES). Those are a file in PyTorch's older format: five pickles, of which the fourth has
 * the type, and then the count of the values and the values. */
#include "data/containers/nequip_frame.h"

#include "data/containers/plain_file.h"
#include "data/npz/npy.h"
#include "pickle/pickle.h"

enum { MAX_RANK = 4, STORAGE_PICKLES = 5, TYPE_PICKLE = 3 };

typedef struct {
    ls_npy_type type; /* of 0 bytes if it is not a plain number */
    const char *bytes;
    size_t count;
} storage;

static bool accept_any(const char *name) {
    (void)name;
    return true;
}

static ls_status damaged(void) {
    return ls_fail(LS_ERR_INPUT, "its tensor is damaged");
}

static ls_npy_type type_named(const char *name) {
    static const struct {
        const char *name;
        ls_npy_type type;
    } types[] = {
        {"torch.DoubleStorage", {'f', .bytes = 8}}, {"torch.FloatStorage", {'f', .bytes = 4}},
        {"torch.LongStorage", {'i', .bytes = 8}},   {"torch.IntStorage", {'i', .bytes = 4}},
        {"torch.ShortStorage", {'i', .bytes = 2}},  {"torch.CharStorage", {'i', .bytes = 1}},
        {"torch.ByteStorage", {'u', .bytes = 1}},   {"torch.BoolStorage", {'b', .bytes = 1}},
    };
    for (size_t k = 0; k < LS_COUNT(types); k++)
        if (strcmp(name, types[k].name) == 0) return types[k].type;
    return (ls_npy_type){0};
}

static ls_status open_storage(ls_keyed *keyed, const ls_pickled *call, storage *out) {
    const unsigned char *at;
    size_t size;
    LS_CHECK(ls_pickled_bytes(&keyed->pool, ls_pickled_item(call ? call->arguments : NULL, 0), &at, &size));
    LS_CHECK(ls_keyed_spend(keyed, size));
    const unsigned char *end = at + size;

    *out = (storage){0};
    ls_status status = LS_OK;
    ls_pool pool = {0};
    for (size_t k = 0; k < STORAGE_PICKLES && status == LS_OK; k++) {
        const ls_pickled *record;
        status = ls_pickle_read_next(&pool, &at, end, accept_any, &record);
        const ls_pickled *type =
            status == LS_OK && k == TYPE_PICKLE ? ls_pickled_item(record->arguments, 1) : NULL;
        if (type) out->type = type_named(type->text);
    }
    ls_pool_release(&pool);
    LS_CHECK(status);

    if (end - at < 8) return damaged();
    out->count = ls_integer_at((const char *)at, 8);
    out->bytes = (const char *)at + 8;
    return !out->type.bytes || out->count <= (size_t)(end - at - 8) / out->type.bytes ? LS_OK : damaged();
}

/* A tensor may be a view of a part of its storage. */
static ls_status take_tensor(ls_keyed *keyed, const ls_pickled *tensor, ls_numbers *out) {
    *out = (ls_numbers){0};
    if (!tensor || strcmp(tensor->text, "torch._utils._rebuild_tensor_v2") != 0) return LS_OK;
    const ls_pickled *shape = ls_pickled_item(tensor->arguments, 2),
                     *strides = ls_pickled_item(tensor->arguments, 3);
    const size_t rank = ls_pickled_length(shape),
                 offset = ls_pickled_size(ls_pickled_item(tensor->arguments, 1));

    storage s;
    LS_CHECK(open_storage(keyed, ls_pickled_item(tensor->arguments, 0), &s));
    if (!s.type.bytes || rank > MAX_RANK) return LS_OK;

    size_t sizes[MAX_RANK], steps[MAX_RANK], count = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        sizes[axis] = ls_pickled_size(ls_pickled_item(shape, axis));
        steps[axis] = ls_pickled_size(ls_pickled_item(strides, axis));
        if (sizes[axis] == SIZE_MAX || __builtin_mul_overflow(count, sizes[axis], &count)) return damaged();
    }

    double *values;
    LS_CHECK(ls_keyed_alloc(keyed, count, &values));

    for (size_t k = 0; k < count; k++) {
        size_t place = offset, rest = k;
        for (size_t axis = rank; axis-- > 0; rest /= sizes[axis])
            place += rest % sizes[axis] * steps[axis];
        if (place >= s.count) return damaged();
        values[k] = ls_npy_decode(s.type, s.bytes + place * s.type.bytes);
    }
    *out = (ls_numbers){values, count, rank ? sizes[rank - 1] : 1};
    return LS_OK;
}

static ls_status take_field(ls_keyed *keyed, const ls_pickled *frame, const char *name, ls_numbers *out) {
    const ls_status status = take_tensor(keyed, ls_pickled_get(frame, name), out);
    return status == LS_OK ? LS_OK : ls_fail_within(status, "%s", ls_show(ls_span_of(name)).text);
}

/* Whether the field is geometry, which has been taken, or belongs to the graph, which is made anew for the
 * model's cutoff. */
static bool is_passed_over(const char *name) {
    return ls_starts_with(name, "edge_") ||
           ls_is_among(name, " atomic_numbers pos cell pbc atom_types batch num_atoms atomic_energy ");
}

ls_status ls_nequip_put_frame(ls_keyed *keyed, ls_span pickle) {
    static const char *const geometry_names[] = {"atomic_numbers", "pos", "cell", "pbc"};
    const ls_pickled *frame;
    LS_CHECK(ls_pickle_read(&keyed->pool, pickle.at, ls_span_length(pickle), accept_any, &frame));
    if (frame->kind != LS_PICKLED_DICT)
        return ls_fail(LS_ERR_INPUT,
                       "it is a pickle, but not a dictionary of nequip's: convert it to extended XYZ");

    ls_numbers geometry[LS_COUNT(geometry_names)], numbers;
    for (size_t k = 0; k < LS_COUNT(geometry); k++)
        LS_CHECK(take_field(keyed, frame, geometry_names[k], &geometry[k]));
    LS_CHECK(ls_keyed_begin(keyed, geometry[0], geometry[1], geometry[2], geometry[3]));

    if (ls_pickled_entries(frame) > LS_MAX_KEYS)
        return ls_fail(LS_ERR_INPUT, "more than the limit of %d keys", LS_MAX_KEYS);

    /* nequip's total_energy is what the other formats call the energy. */
    const char *named = keyed->labels.options->keys.energy;
    const bool renames = !named || strcmp(named, "total_energy") != 0;
    for (size_t k = 0; k < ls_pickled_entries(frame); k++) {
        const char *name = ls_pickled_key(frame, k);
        if (is_passed_over(name)) continue;
        LS_CHECK(take_field(keyed, frame, name, &numbers));
        LS_CHECK(ls_keyed_put_numbers(keyed, renames && strcmp(name, "total_energy") == 0 ? "energy" : name,
                                      numbers));
    }
    return ls_keyed_add(keyed);
}
