// Debian 12's LAMMPS, of 29 Sep 2021, installs no header for this class, and has no other way to ask for a
// full list. This gives the place of the two fields that do.
#ifndef LMP_NEIGH_REQUEST_H
#define LMP_NEIGH_REQUEST_H

#include "pointers.h"

namespace LAMMPS_NS {

class NeighRequest : protected Pointers {
  public:
    int index;
    void *requestor;
    int unused_here[7];
    int half, full;
};

} // namespace LAMMPS_NS

#endif
