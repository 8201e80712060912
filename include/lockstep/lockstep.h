/* Lockstep's engine: data-parallel training whose result does not depend on the launch. */
#ifndef LOCKSTEP_LOCKSTEP_H
#define LOCKSTEP_LOCKSTEP_H

#include "lockstep/checkpoint.h"
#include "lockstep/cluster.h"
#include "lockstep/dtype.h"
#include "lockstep/engine.h"
#include "lockstep/layers.h"
#include "lockstep/optimizer.h"
#include "lockstep/reducer.h"
#include "lockstep/schedule.h"
#include "lockstep/statistics.h"
#include "lockstep/status.h"
#include "lockstep/stop.h"
#include "lockstep/strategy.h"
#include "lockstep/trainer.h"
#include "lockstep/transport.h"
#include "lockstep/world.h"

#endif
