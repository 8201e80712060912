/* How a lean wave runs its network: as the CPU does, stretch by stretch and a block of atoms at a time
 * (cpu/placement.h). An array that one stretch has to itself holds only a block's rows, and the blocks take
 * turns in the same memory.
 *
 * Only the device knows how the edges are spread over the atoms, so it cuts the blocks itself. */
#ifndef LS_POTENTIAL_DEVICE_BLOCKS_H
#define LS_POTENTIAL_DEVICE_BLOCKS_H

#include "potential/cpu/placement.h"
#include "potential/device/binding.h"

/* A zeroed one is empty. */
typedef struct {
    ls_placement placements[2]; /* without ghosts and with; each is made when it is first needed */
    const ls_placement *placement;

    ls_address extents; /* ls_block_extents [LS_CUTS, LS_BLOCKS] */
    ls_arena banks;     /* of the arrays that have all the wave's rows */
    ls_arena current;   /* of the block that is being added; it follows them */
    ls_arena widest;    /* the most that any block has taken of it */
} ls_blocks;

/* Chooses the placement. A routine that convolves and gives forces is first rewritten as program/lean.h
 * says. */
ls_status ls_blocks_place(ls_blocks *self, ls_pool *pool, const ls_routine *routine, ls_dtype dtype,
                          bool has_ghosts);

/* Lays out the banks, from an offset in the work buffer on, and adds the job that cuts the blocks. */
void ls_blocks_begin(ls_blocks *self, const ls_binding *whole, size_t offset);

/* The binding for a stretch's calls in one block. `links` says whether the block has the edges that its
 * atoms receive, LS_RECEIVED, or those that they send, LS_SENT. */
ls_binding ls_block_begin(ls_blocks *self, const ls_binding *whole, const ls_stretch *stretch, int links,
                          size_t block);
void ls_block_end(ls_blocks *self, const ls_binding *whole);

/* Comes after the last block. If a block was too large to run, this makes the energy infinite. */
void ls_blocks_end(const ls_binding *whole);

/* At most what the banks and one block would take for these rows. */
size_t ls_blocks_bytes(const ls_blocks *self, const size_t rows[LS_ROW_KINDS]);

#endif
