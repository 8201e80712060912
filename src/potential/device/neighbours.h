/* Neighbour lists that are found and kept on a device. A step sends positions, and the device makes of them
 * the graph that geometry/graph.h would.
 *
 * Only the device knows how many pairs there are, so a step is a guess that there is room for them: place the
 * atoms, queue the work, wait, and review it. If the guess was wrong, queue it again. */
#ifndef LS_POTENTIAL_DEVICE_NEIGHBOURS_H
#define LS_POTENTIAL_DEVICE_NEIGHBOURS_H

#include "atoms/skin.h"
#include "potential/device/listed_domain.h"
#include "potential/device/lists.h"
#include "potential/device/plan.h"
#include "potential/device/typed_frame.h"

/* A zeroed one may be released, and so may one that has failed. */
typedef struct {
    ls_device *device;
    const ls_model_spec *spec;
    ls_kernel *kernels[LS_LIST_KERNELS];
    ls_buffer *buffer;

    ls_lists lists;
    char *sent; /* the start of the buffer: `lists`, the frames, the atoms and their positions */
    size_t sent_bytes, sent_capacity;
    ls_list_status found; /* by the last step */

    double skin;
    ls_skin *skins; /* by frame */
    size_t skin_capacity;
    bool has_list; /* that serves the atoms as they are placed */
    size_t search_count;

    const ls_listed_pair *given_pairs; /* a domain's, which take the place of a search */
    size_t given_version;
} ls_device_neighbours;

ls_status ls_device_neighbours_start(ls_device_neighbours *self, const ls_model *model, ls_device *device,
                                     double skin);
void ls_device_neighbours_release(ls_device_neighbours *self);

/* Copies the frames of a wave. If one of them has drifted too far, all will be searched. A frame that is
 * refused leaves its index in *blamed, here and in the review. */
ls_status ls_device_neighbours_place(ls_device_neighbours *self, const ls_typed_frame *frames, size_t count,
                                     size_t *blamed);

/* Copies a domain's atoms and points. Its pairs are sent only if the device lacks them, and must last until
 * the review has found that it has a list. */
ls_status ls_device_neighbours_place_domain(ls_device_neighbours *self, const ls_listed_domain *domain);

/* What the next step needs of the work buffer, past the graph. It is free again once the graph is written. */
size_t ls_device_neighbours_scratch_bytes(const ls_device_neighbours *self);

/* Counts the pairs and edges, and writes the plan's graph if that has room for them. With no plan it only
 * counts, and its scratch starts the work buffer. */
ls_status ls_device_neighbours_queue(ls_device_neighbours *self, const ls_wave_plan *plan, ls_buffer *work);

/* Asks for the counts. It comes after the step's other work, so that this need not wait for the copy. */
void ls_device_neighbours_fetch(ls_device_neighbours *self);

/* After the wait. If `has_list` is then set, `found` has the counts. It refuses what ls_neighbours_find()
 * does, and of a domain a vector that has no length, or none that is finite. */
ls_status ls_device_neighbours_review(ls_device_neighbours *self, const ls_typed_frame *frames,
                                      size_t *blamed);

/* Forgets the list, so that the next search takes only the room that it needs. */
static inline void ls_device_neighbours_drop_room(ls_device_neighbours *self) {
    self->has_list = false;
    self->lists.candidate_room = 0;
}

#endif
