// compute lockstep/heat/flux: the heat flux of pair_style lockstep. See docs/heat-flux.md.
#ifdef COMPUTE_CLASS
// clang-format off
ComputeStyle(lockstep/heat/flux,ComputeLockstepHeatFlux);
// clang-format on
#else

#ifndef LMP_COMPUTE_LOCKSTEP_HEAT_FLUX_H
#define LMP_COMPUTE_LOCKSTEP_HEAT_FLUX_H

#include "compute.h"

#include <vector>

namespace LAMMPS_NS {

class ComputeLockstepHeatFlux : public Compute {
  public:
    ComputeLockstepHeatFlux(LAMMPS *, int, char **);

    void init() override;
    void compute_vector() override;
    int pack_forward_comm(int n, int *atoms, double *buffer, int, int *) override;
    void unpack_forward_comm(int n, int first, double *buffer) override;
    double memory_usage() override;

  private:
    void update_ghosts();

    class PairLockstep *pair = nullptr;
    std::vector<double> velocities; // [atoms and ghosts, 3]
    std::vector<double> energies;   // [atoms]
    double parts[9] = {};           // the whole flux, its convective part and its potential part
};

} // namespace LAMMPS_NS

#endif
#endif
