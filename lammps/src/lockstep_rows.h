// Gives each atom that the model needs one row, and passes rows through LAMMPS's ghost communication.
//
// A rank may hold an atom many times: as its own and as periodic images, or as several ghosts. All share the
// row of the first copy. So a pair within a rank is computed once, whichever faces of the box it crosses, and
// a row travels only to ranks that use it or pass it on, once to each.
#ifndef LMP_LOCKSTEP_ROWS_H
#define LMP_LOCKSTEP_ROWS_H

#include "pointers.h"

#include <lockstep/dtype.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace LAMMPS_NS {

class LockstepRows : protected Pointers {
  public:
    LockstepRows(LAMMPS *lmp, class Pair *owner) : Pointers(lmp), pair(owner) {}

    // Collective, after each new full list. The rows are the list's own atoms that no other rank needs, then
    // its other atoms, and then ghosts. So all that is exchanged lies together.
    void assign(const class NeighList &list, bool will_exchange);
    int32_t row_of(int atom) const { return row_of_first[first_copy[atom]]; }
    const std::vector<int> &atoms() const { return atom_of_row; }
    size_t inner_count() const { return inner_rows; }

    // Collective: an ls_ghost_exchange.
    void exchange(bool reverse, ls_dtype dtype, void *features, size_t width);

    // The owner passes LAMMPS's calls on to these.
    int pack_forward(int n, const int *sent_atoms, double *buffer);
    void unpack_forward(int n, int first, const double *buffer);
    int pack_reverse(int n, int first, double *buffer);
    void unpack_reverse(int n, const int *sent_atoms, const double *buffer);

    static int doubles_for(size_t bytes) {
        return static_cast<int>((bytes + sizeof(double) - 1) / sizeof(double));
    }

  private:
    void communicate(bool reverse);
    void find_first_copies();
    void number_rows(const class NeighList &list);
    size_t bytes_of_ghosts(int n, int first) const;
    char *row_at(int32_t row) const { return features + row * row_bytes; }

    class Pair *pair;

    // By LAMMPS's index of an atom or a ghost.
    std::vector<double> identity; // the owning rank and its index there
    std::vector<int> first_copy;
    std::vector<char> wanted;          // of first copies
    std::vector<int32_t> row_of_first; // -1 if it has none
    std::vector<int32_t> rows_before;  // of ghosts, and one past the last: a swap's rows lie together

    std::vector<int> atom_of_row;
    size_t inner_rows = 0;
    // The atoms whose rows each swap carries. A swap is known by its send list, which stays in place.
    std::unordered_map<const int *, std::vector<int>> routes;

    // The exchange under way. With none, identities go forward and wishes go in reverse.
    bool exchanging = false;
    char *features = nullptr;
    size_t row_bytes = 0;
    ls_dtype feature_type = LS_F32;
};

} // namespace LAMMPS_NS

#endif
