#include "lockstep_rows.h"

#include "atom.h"
#include "comm.h"
#include "error.h"
#include "neigh_list.h"
#include "timer.h"

#include <algorithm>
#include <cstring>

using namespace LAMMPS_NS;

namespace {

constexpr double ATOMS_PER_RANK = 2147483648.0;

// LAMMPS's buffer is of doubles, so its floats are copied out and not pointed at.
template <typename Real> void add_row(char *row, const char *terms, size_t bytes) {
    Real *sums = reinterpret_cast<Real *>(row);
    for (size_t k = 0; k < bytes / sizeof(Real); k++) {
        Real term;
        memcpy(&term, terms + k * sizeof term, sizeof term);
        sums[k] += term;
    }
}

} // namespace

// Booked as Comm. Counted as Pair, a rank's wait for a slower one would hide the imbalance from the user, and
// from `balance weight time`.
void LockstepRows::communicate(bool reverse) {
    timer->stamp(Timer::PAIR);
#ifdef LOCKSTEP_LAMMPS_2021
    reverse ? comm->reverse_comm_pair(pair) : comm->forward_comm_pair(pair);
#else
    reverse ? comm->reverse_comm(pair) : comm->forward_comm(pair);
#endif
    timer->stamp(Timer::COMM);
}

// Ghosts are stored in the order of their swaps, so a first copy arrives before any other is passed on.
void LockstepRows::find_first_copies() {
    const int owned = atom->nlocal, count = owned + atom->nghost;
    const double mine = comm->me * ATOMS_PER_RANK;
    identity.resize(count);
    first_copy.resize(count);
    for (int i = 0; i < owned; i++)
        identity[i] = mine + i;
    communicate(false);

    std::unordered_map<int64_t, int> seen;
    for (int i = 0; i < count; i++) {
        const bool is_mine = identity[i] >= mine && identity[i] < mine + owned;
        first_copy[i] = is_mine ? static_cast<int>(identity[i] - mine)
                                : seen.insert({static_cast<int64_t>(identity[i]), i}).first->second;
    }
}

void LockstepRows::number_rows(const NeighList &list) {
    const int owned = atom->nlocal, count = owned + atom->nghost;
    std::vector<char> is_sent(count, 0);
    for (const auto &route : routes)
        for (const int i : route.second)
            is_sent[i] = 1;

    atom_of_row.assign(list.ilist, list.ilist + list.inum);
    const auto is_inner = [&](int i) { return !is_sent[i]; };
    inner_rows =
        std::stable_partition(atom_of_row.begin(), atom_of_row.end(), is_inner) - atom_of_row.begin();

    rows_before.resize(count + 1);
    for (int i = owned; i <= count; i++) {
        rows_before[i] = static_cast<int32_t>(atom_of_row.size());
        if (i < count && wanted[i]) atom_of_row.push_back(i);
    }

    row_of_first.assign(count, -1);
    for (size_t row = 0; row < atom_of_row.size(); row++)
        row_of_first[atom_of_row[row]] = static_cast<int32_t>(row);
    for (int i = 0; i < owned; i++)
        if (wanted[i] && row_of_first[i] < 0)
            error->one(FLERR,
                       std::string("Pair style lockstep: an atom is a neighbour but has no list of its own"));
}

void LockstepRows::assign(const NeighList &list, bool will_exchange) {
    find_first_copies();
    wanted.assign(first_copy.size(), 0);
    for (int row = 0; row < list.inum; row++) {
        const int i = list.ilist[row];
        for (int n = 0; n < list.numneigh[i]; n++)
            wanted[first_copy[list.firstneigh[i][n] & NEIGHMASK]] = 1;
    }

    routes.clear();
    if (will_exchange) communicate(true);
    number_rows(list);
}

void LockstepRows::exchange(bool reverse, ls_dtype dtype, void *rows, size_t width) {
    features = static_cast<char *>(rows);
    feature_type = dtype;
    row_bytes = width * ls_dtype_size(dtype);
    exchanging = true;
    communicate(reverse);
    exchanging = false;
}

size_t LockstepRows::bytes_of_ghosts(int n, int first) const {
    return (rows_before[first + n] - rows_before[first]) * row_bytes;
}

int LockstepRows::pack_forward(int n, const int *sent_atoms, double *buffer) {
    if (!exchanging) {
        for (int k = 0; k < n; k++)
            buffer[k] = identity[sent_atoms[k]];
        return n;
    }

    size_t bytes = 0;
    for (const int i : routes[sent_atoms]) {
        memcpy(reinterpret_cast<char *>(buffer) + bytes, row_at(row_of_first[i]), row_bytes);
        bytes += row_bytes;
    }
    return doubles_for(bytes);
}

void LockstepRows::unpack_forward(int n, int first, const double *buffer) {
    if (!exchanging)
        std::copy_n(buffer, n, identity.begin() + first);
    else if (const size_t bytes = bytes_of_ghosts(n, first))
        memcpy(row_at(rows_before[first]), buffer, bytes);
}

int LockstepRows::pack_reverse(int n, int first, double *buffer) {
    if (!exchanging) {
        std::copy_n(wanted.begin() + first, n, buffer);
        return n;
    }

    const size_t bytes = bytes_of_ghosts(n, first);
    if (bytes) memcpy(buffer, row_at(rows_before[first]), bytes);
    return doubles_for(bytes);
}

void LockstepRows::unpack_reverse(int n, const int *sent_atoms, const double *buffer) {
    std::vector<int> &route = routes[sent_atoms];
    if (!exchanging) {
        for (int k = 0; k < n; k++) {
            if (buffer[k] == 0) continue;
            route.push_back(first_copy[sent_atoms[k]]);
            wanted[route.back()] = 1; // a ghost that is only passed on needs a row too
        }
        return;
    }

    const auto add = feature_type == LS_F32 ? add_row<float> : add_row<double>;
    for (size_t k = 0; k < route.size(); k++)
        add(row_at(row_of_first[route[k]]), reinterpret_cast<const char *>(buffer) + k * row_bytes,
            row_bytes);
}
