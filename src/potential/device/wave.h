/* Where the arrays of a wave of frames lie on a device. */
#ifndef LS_POTENTIAL_DEVICE_WAVE_H
#define LS_POTENTIAL_DEVICE_WAVE_H

#include "base/device/device.h"

/* Byte offsets in `buffer`, which hold until the next wave. Atoms are numbered through the wave. */
typedef struct {
    size_t frame_count, atom_count;
    ls_buffer *buffer;
    size_t frames;               /* ls_wave_frame [frames] */
    size_t frame_of_atom, types; /* int32_t [atoms] */

    /* These are float64. The first three are [frames, LS_FRAME_NUMBERS]: an energy, and then dE/dstrain, the
     * stress label, or the loss's slope by the stress. ls_find_stress() makes a stress of the first. */
    size_t sums, labels, slopes;
    size_t forces, force_labels, force_slopes; /* [atoms, 3] */
    size_t atom_energies;
} ls_wave;

#endif
