/* lockstep.replay and close_contacts: the structures that train beside a run's data, with the labels of its
 * parent. They are none of the run's sets, so its checks, statistics and errors never see them. */
#ifndef LS_RUN_REPLAY_H
#define LS_RUN_REPLAY_H

#include "run/state.h"

/* Collective, once the model is built. Reads, chooses and surveys the frames, if the plan has any. */
ls_status ls_open_replay(ls_run *run);

/* Collective, once the shifts are settled. Labels those frames, and joins them to the training set.
 * The labels then have the zero of energy of the data, whatever the parent's was. */
ls_status ls_label_replay(ls_run *run);

#endif
