#include "potential/device/record.h"

#include "base/team.h"
#include "potential/model_parts.h"
#include "potential/program/chunks.h"

_Static_assert(LS_KEY_KINDS == LS_KEYS - LS_BY_TYPE, "each kind of key has its rows");

struct ls_recorder {
    const ls_model *model;
    bool uses_key[LS_KEYS];
    ls_graph graph;
    int32_t *types, *row_keys;
    size_t type_capacity, key_capacity;
    bool has_key[LS_MAX_TYPES * LS_MAX_TYPES];
};

ls_status ls_recorder_create(const ls_model *model, ls_recorder **out) {
    LS_CHECK(LS_ALLOC(*out, 1));
    (*out)->model = model;
    (*out)->graph.is_directed =
        ls_radials_are_directed(model->routines.radials, model->routines.radial_count);

    const ls_calls *calls = &model->routines.training.calls;
    for (const ls_call *call = calls->at; call < calls->at + calls->count; call++)
        (*out)->uses_key[call->key] |= call->kind == LS_CALL_OUTER;
    return LS_OK;
}

void ls_recorder_destroy(ls_recorder *recorder) {
    if (!recorder) return;
    ls_graph_release(&recorder->graph);
    free(recorder->types);
    free(recorder->row_keys);
    free(recorder);
}

void ls_record_release(ls_frame_record *record) {
    free(record->keys);
    free(record->bytes);
    memset(record, 0, sizeof *record);
}

/* The keys for which the frame gives a term. */
static ls_status list_keys(ls_recorder *self, ls_frame_record *record) {
    const ls_graph *graph = &self->graph;
    const size_t types = self->model->spec.type_count, atoms = graph->system.atom_count;
    size_t listed = 0, capacity = 0;
    LS_CHECK(LS_RESERVE(self->row_keys, self->key_capacity, ls_max_size(atoms, graph->edge_count)));

    for (ls_keying kind = LS_BY_TYPE; kind < LS_KEYS; kind++) {
        if (!self->uses_key[kind]) continue;
        const size_t key_count = kind == LS_BY_BOTH ? types * types : types, before = listed;
        memset(self->has_key, 0, key_count);
        ls_graph_list_keys(graph, kind, types, 0, atoms, self->row_keys);
        for (size_t row = 0; row < (kind == LS_BY_TYPE ? atoms : graph->edge_count); row++)
            self->has_key[self->row_keys[row]] = true;

        for (size_t key = 0; key < key_count; key++) {
            if (!self->has_key[key]) continue;
            LS_CHECK(LS_RESERVE(record->keys, capacity, listed + 1));
            record->keys[listed++] = (int32_t)key;
        }
        record->rows[LS_KEYED_ROWS + kind - LS_BY_TYPE] = listed - before;
    }
    return LS_OK;
}

/* A counting sort of the pairs' sides by atom. `ends` starts as zeros. */
static void list_pairs(const ls_graph *graph, int32_t *ends, int32_t *sides) {
    for (size_t k = 0; k < 2 * graph->pair_count; k++)
        ends[graph->pairs[k / 2].atoms[k % 2]]++;
    for (size_t atom = 0, before = 0; atom < graph->system.atom_count; atom++) {
        const size_t count = (size_t)ends[atom];
        ends[atom] = (int32_t)before;
        before += count;
    }

    for (size_t k = 0; k < 2 * graph->pair_count; k++)
        sides[ends[graph->pairs[k / 2].atoms[k % 2]]++] = (int32_t)k;
}

static void copy(char *to, const void *from, size_t count, size_t size) {
    if (count) memcpy(to, from, count * size);
}

static ls_status write_bytes(const ls_graph *graph, const ls_record_labels *labels, ls_frame_record *record) {
    const size_t atoms = graph->system.atom_count, edges = graph->edge_count;
    const ls_record_layout at =
        ls_record_layout_of((int64_t)atoms, (int64_t)graph->pair_count, (int64_t)edges);
    record->byte_count = (size_t)at.bytes;
    LS_CHECK(LS_ALLOC(record->bytes, record->byte_count));
    char *bytes = record->bytes;

    if (labels) {
        copy(bytes + at.labels, &labels->energy, 1, sizeof(double));
        copy(bytes + at.labels + sizeof(double), labels->stress, LS_FRAME_NUMBERS - 1, sizeof(double));
        copy(bytes + at.forces, labels->forces, 3 * atoms, sizeof(double));
    }
    copy(bytes + at.pairs, graph->pairs, graph->pair_count, sizeof *graph->pairs);
    copy(bytes + at.types, graph->system.types, atoms, sizeof(int32_t));
    for (int which = LS_RECEIVED; which <= LS_SENT; which++) {
        const ls_adjacency *adjacency = which == LS_SENT ? &graph->by_sender : &graph->by_receiver;
        copy(bytes + at.ends[which], adjacency->starts + 1, atoms, sizeof(int32_t));
        copy(bytes + at.links[which], adjacency->links, edges, sizeof(ls_link));
    }

    int32_t *receivers = (int32_t *)(bytes + at.receivers);
    for (size_t atom = 0; atom < atoms; atom++)
        for (int32_t edge = graph->by_receiver.starts[atom]; edge < graph->by_receiver.starts[atom + 1];
             edge++)
            receivers[edge] = (int32_t)atom;
    list_pairs(graph, (int32_t *)(bytes + at.ends[LS_PAIRED]), (int32_t *)(bytes + at.pair_sides));
    return LS_OK;
}

static ls_status make(ls_recorder *self, const ls_frame *frame, const ls_neighbours *neighbours,
                      const ls_record_labels *labels, ls_frame_record *record) {
    const ls_graph *graph = &self->graph;
    ls_system system;
    LS_CHECK(ls_system_of_frame(&self->model->spec, frame, neighbours, &self->types, &self->type_capacity,
                                &system));
    LS_CHECK(ls_graph_build(&self->graph, &self->model->spec, &system));

    record->volume = ls_frame_volume(frame);
    ls_type_set_add(&record->types, system.types, system.atom_count);
    record->rows[LS_FRAME_ROWS] = 1;
    record->rows[LS_CHUNK_ROWS] =
        ls_chunk_count(&self->model->routines.training, system.atom_count, graph->edge_count);
    record->rows[LS_ATOM_ROWS] = system.atom_count;
    record->rows[LS_PAIR_ROWS] = graph->pair_count;
    record->rows[LS_EDGE_ROWS] = graph->edge_count;

    LS_CHECK(list_keys(self, record));
    return write_bytes(graph, labels, record);
}

ls_status ls_record_make(ls_recorder *recorder, const ls_frame *frame, const ls_neighbours *neighbours,
                         const ls_record_labels *labels, ls_frame_record *record) {
    ls_record_release(record);
    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = make(recorder, frame, neighbours, labels, record);
    ls_float_modes_leave(&modes);
    if (status != LS_OK) ls_record_release(record);
    return status;
}
