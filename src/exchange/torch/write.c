#include "exchange/torch/write.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "exchange/torch/zip.h"
#include "pickle/opcodes.h"

static void put(ls_text *pickle, unsigned opcode, uint64_t operand, size_t operand_size) {
    char bytes[1 + sizeof operand] = {(char)opcode};
    for (size_t i = 0; i < operand_size; i++)
        bytes[1 + i] = (char)(operand >> 8 * i);
    ls_text_append(pickle, bytes, 1 + operand_size);
}

static void put_opcode(ls_text *pickle, unsigned opcode) {
    put(pickle, opcode, 0, 0);
}

static void put_text(ls_text *pickle, const char *text) {
    put(pickle, LS_OP_BINUNICODE, strlen(text), 4);
    ls_text_append(pickle, text, strlen(text));
}

/* A model's limits keep every count below 2^31, except the sizes of its largest tensors. Those are written
 * as LONG1: a byte that says 7, and then seven bytes. */
static void put_integer(ls_text *pickle, int64_t value) {
    if (value == (int32_t)value)
        put(pickle, LS_OP_BININT, (uint64_t)value, 4);
    else
        put(pickle, LS_OP_LONG1, (uint64_t)value << 8 | 7, 8);
}

static void put_float(ls_text *pickle, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put(pickle, LS_OP_BINFLOAT, __builtin_bswap64(bits), sizeof bits);
}

static void put_value(ls_text *pickle, json_t *value);

static void put_entries(ls_text *pickle, json_t *object) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        put_text(pickle, json_object_iter_key(at));
        put_value(pickle, json_object_iter_value(at));
        put_opcode(pickle, LS_OP_SETITEM);
    }
}

static void put_value(ls_text *pickle, json_t *value) {
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        put_opcode(pickle, LS_OP_EMPTY_DICT);
        put_entries(pickle, value);
        break;
    case JSON_ARRAY:
        put_opcode(pickle, LS_OP_EMPTY_LIST);
        for (size_t i = 0; i < json_array_size(value); i++) {
            put_value(pickle, json_array_get(value, i));
            put_opcode(pickle, LS_OP_APPEND);
        }
        break;
    case JSON_STRING: put_text(pickle, json_string_value(value)); break;
    case JSON_INTEGER: put_integer(pickle, json_integer_value(value)); break;
    case JSON_REAL: put_float(pickle, json_real_value(value)); break;
    case JSON_TRUE: put_opcode(pickle, LS_OP_NEWTRUE); break;
    case JSON_FALSE: put_opcode(pickle, LS_OP_NEWFALSE); break;
    default: put_opcode(pickle, LS_OP_NONE);
    }
}

static void put_sizes(ls_text *pickle, const size_t *sizes, size_t count) {
    put_opcode(pickle, LS_OP_MARK);
    for (size_t i = 0; i < count; i++)
        put_integer(pickle, (int64_t)sizes[i]);
    put_opcode(pickle, LS_OP_TUPLE);
}

/* _rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks) */
static void put_tensor(ls_text *pickle, const ls_named_array *tensor, const char *key) {
    static const char *const storages[] = {[LS_F32] = "Float", [LS_F64] = "Double", [LS_I64] = "Long"};
    size_t strides[LS_MAX_RANK];
    for (size_t axis = tensor->rank, stride = 1; axis-- > 0; stride *= tensor->shape[axis])
        strides[axis] = stride;

    /* The storage is the persistent id ("storage", type, key, device, count). */
    ls_text_printf(pickle, "%ctorch._utils\n_rebuild_tensor_v2\n%c%c", LS_OP_GLOBAL, LS_OP_MARK, LS_OP_MARK);
    put_text(pickle, "storage");
    ls_text_printf(pickle, "%ctorch\n%sStorage\n", LS_OP_GLOBAL, storages[tensor->dtype]);
    put_text(pickle, key);
    put_text(pickle, "cpu");
    put_integer(pickle, (int64_t)tensor->count);
    ls_text_printf(pickle, "%c%c", LS_OP_TUPLE, LS_OP_BINPERSID);

    /* Then come the offset, the shape, the strides, requires_grad and no hooks. */
    put_integer(pickle, 0);
    put_sizes(pickle, tensor->shape, tensor->rank);
    put_sizes(pickle, strides, tensor->rank);
    put_opcode(pickle, LS_OP_NEWFALSE);
    ls_text_printf(pickle, "%ccollections\nOrderedDict\n%c%c%c%c", LS_OP_GLOBAL, LS_OP_EMPTY_TUPLE,
                   LS_OP_REDUCE, LS_OP_TUPLE, LS_OP_REDUCE);
}

ls_status ls_torch_write(const char *path, json_t *plain, const ls_named_array *tensors, size_t count) {
    ls_status status;
    ls_pool pool = {0};
    ls_text pickle = {0};
    ls_zip_member *members;
    char version[] = "3\n", order[] = "little";
    enum { PICKLE, VERSION, ORDER, FIRST_STORAGE };
    LS_TRY(LS_POOL_ALLOC(&pool, members, FIRST_STORAGE + count));

    put(&pickle, LS_OP_PROTO, 2, 1);
    put_value(&pickle, plain);
    put_text(&pickle, "state_dict");
    put_opcode(&pickle, LS_OP_EMPTY_DICT);

    for (size_t i = 0; i < count; i++) {
        const char *name = ls_pool_format(&pool, "archive/data/%zu", i);
        if (!name) LS_TRY(LS_ERR_MEMORY);
        members[FIRST_STORAGE + i] =
            (ls_zip_member){name, tensors[i].values, tensors[i].count * ls_dtype_size(tensors[i].dtype)};
        put_text(&pickle, tensors[i].name);
        put_tensor(&pickle, &tensors[i], strrchr(name, '/') + 1);
        put_opcode(&pickle, LS_OP_SETITEM);
    }
    put_opcode(&pickle, LS_OP_SETITEM);
    put_opcode(&pickle, LS_OP_STOP);
    LS_TRY(ls_text_status(&pickle));

    members[PICKLE] = (ls_zip_member){"archive/data.pkl", pickle.bytes, pickle.length};
    members[VERSION] = (ls_zip_member){"archive/version", version, strlen(version)};
    members[ORDER] = (ls_zip_member){"archive/byteorder", order, strlen(order)};
    status = ls_zip_write(path, members, FIRST_STORAGE + count);
done:
    ls_text_release(&pickle);
    ls_pool_release(&pool);
    return status;
}
