/* Hands out places in one of a device's buffers, before that buffer need exist. */
#ifndef LS_POTENTIAL_DEVICE_ARENA_H
#define LS_POTENTIAL_DEVICE_ARENA_H

#include "potential/device/job.h"

typedef struct {
    int buffer;
    size_t used;

    /* What one more row of each kind would add: bytes of arrays, and work-items of the widest job. */
    size_t row_bytes[LS_ROW_KINDS], row_items[LS_ROW_KINDS];
    size_t array_count;
} ls_arena;

/* job.h has the form of an address. */
static inline ls_address ls_address_in(int buffer, size_t offset) {
    return (ls_address)((uint64_t)buffer << LS_ADDRESS_BITS | offset);
}

static inline size_t ls_offset_of(ls_address address) {
    return (uint64_t)address & (((uint64_t)1 << LS_ADDRESS_BITS) - 1);
}

static inline ls_address ls_arena_take(ls_arena *arena, size_t bytes) {
    const ls_address address = ls_address_in(arena->buffer, arena->used);
    arena->used += ls_round_up(ls_max_size(bytes, 1), LS_ALIGNMENT);
    arena->array_count++;
    return address;
}

/* An upper bound on what its arrays would take with so many rows of each kind, padding included. */
static inline size_t ls_arena_bytes(const ls_arena *arena, const size_t rows[LS_ROW_KINDS]) {
    size_t bytes = 2 * arena->array_count * LS_ALIGNMENT;
    for (size_t kind = 0; kind < LS_ROW_KINDS; kind++)
        bytes += rows[kind] * arena->row_bytes[kind];
    return bytes;
}

/* The rows that some arrays and jobs share. */
typedef struct {
    ls_arena *arena;
    int kind; /* LS_ROW_KINDS if their number does not depend on the wave */
    size_t capacity;
    ls_address extent;
    ls_address lengths; /* for pairs, edges and points */
    bool is_block;      /* an array that is taken for them starts at the extent's first row */
} ls_job_rows;

/* For a job that runs once, whatever the wave holds. */
static inline ls_job_rows ls_one_row(void) {
    return (ls_job_rows){.kind = LS_ROW_KINDS, .capacity = 1};
}

/* Takes an array that has `row_bytes` for each of the rows. */
static inline ls_address ls_take_rows(const ls_job_rows *rows, size_t row_bytes) {
    if (rows->kind < LS_ROW_KINDS) rows->arena->row_bytes[rows->kind] += row_bytes;
    return ls_arena_take(rows->arena, rows->capacity * row_bytes);
}

#endif
