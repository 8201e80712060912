// compute lockstep/std: the force error that a committee expects of each atom, and the largest in the group.
// See docs/lammps.md.
#ifdef COMPUTE_CLASS
// clang-format off
ComputeStyle(lockstep/std,ComputeLockstepStd);
// clang-format on
#else

#ifndef LMP_COMPUTE_LOCKSTEP_STD_H
#define LMP_COMPUTE_LOCKSTEP_STD_H

#include "compute.h"

#include <vector>

namespace LAMMPS_NS {

class ComputeLockstepStd : public Compute {
  public:
    ComputeLockstepStd(LAMMPS *, int, char **);

    void init() override;
    double compute_scalar() override;
    void compute_peratom() override;
    double memory_usage() override { return static_cast<double>(spreads.capacity() * sizeof(double)); }

  private:
    const class PairLockstep &find_pair() const;

    std::vector<double> spreads;
};

} // namespace LAMMPS_NS

#endif
#endif
