// pair_style lockstep: trained potentials through liblockstep_potential. See docs/lammps.md.
#ifdef PAIR_CLASS
// clang-format off
PairStyle(lockstep,PairLockstep);
// clang-format on
#else

#ifndef LMP_PAIR_LOCKSTEP_H
#define LMP_PAIR_LOCKSTEP_H

#include "lockstep_rows.h"
#include "pair.h"

#include <lockstep/potential.h>

#include <memory>
#include <string>
#include <vector>

namespace LAMMPS_NS {

class PairLockstep : public Pair {
  public:
    explicit PairLockstep(LAMMPS *);
    ~PairLockstep() override;

    void settings(int, char **) override;
    void coeff(int, char **) override;
    void init_style() override;
    double init_one(int, int) override;
    void compute(int, int) override;

    // What a committee expected of each owned atom's force, when the forces were last computed.
    bool has_committee() const { return potential && ls_potential_member_count(potential.get()) > 1; }
    const std::vector<double> &forces_std() const { return std_of_atom; }

    // Collective, and only with a current list. From the velocities of atoms and ghosts, it finds the owned
    // atoms' energies and this rank's share of the heat flux's potential part. It tallies nothing.
    bool has_current_list() const;
    void find_heat_flux(const std::vector<double> &velocities, std::vector<double> &energies, double flux[3]);

    int pack_forward_comm(int n, int *atoms, double *buffer, int, int *) override {
        return rows.pack_forward(n, atoms, buffer);
    }
    void unpack_forward_comm(int n, int first, double *buffer) override {
        rows.unpack_forward(n, first, buffer);
    }
    int pack_reverse_comm(int n, int first, double *buffer) override {
        return rows.pack_reverse(n, first, buffer);
    }
    void unpack_reverse_comm(int n, int *atoms, double *buffer) override {
        rows.unpack_reverse(n, atoms, buffer);
    }

  private:
    void stop_if_any_rank_failed(ls_status);
    void load(const std::string &path);
    void map_types(char **names);
    void warn_of_masses();
    void refuse_flux_from_stress();

    void find_seat(ls_workspace_options &) const;
    void log_devices() const;
    void make_workspace();

    void list_pairs();
    void stop_if_list_is_outdated();
    ls_domain describe_domain();
    [[noreturn]] void stop_at_failed_step(ls_status);
    void tally(const ls_results &);

    std::unique_ptr<ls_potential, void (*)(ls_potential *)> potential{nullptr, ls_potential_destroy};
    std::unique_ptr<ls_workspace, void (*)(ls_workspace *)> workspace{nullptr, ls_workspace_destroy};
    int threads = 0;  // 0: as many as LAMMPS has
    std::string head; // of a MACE file, or the mode of a SevenNet file; empty for the default
    std::string device, workspace_device; // as asked for; empty for the library's default
    size_t workspace_threads = 0;
    double energy_scale = 1;              // the model's unit of energy, in that of LAMMPS
    std::vector<int32_t> species_of_type; // -1 for NULL
    std::vector<double> checked_masses;

    // These last as long as the neighbour list.
    LockstepRows rows;
    std::vector<int32_t> pairs, places; // [pairs, 2]: rows, and LAMMPS's indices of the atoms
    bigint listed_at = -1;

    // One step's input and output, kept for their memory.
    std::vector<int32_t> species;
    std::vector<double> forces, atom_energies, atom_virials, std_of_row, velocity_of_row;
    std::vector<double> std_of_atom;
};

} // namespace LAMMPS_NS

#endif
#endif
