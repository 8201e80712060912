/* Inference: energy, forces and stress from a trained potential. Link liblockstep_potential, which needs no
 * MPI. Lengths are in Å, and energies in ls_potential_energy_unit(). */
#ifndef LOCKSTEP_POTENTIAL_API_H
#define LOCKSTEP_POTENTIAL_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lockstep/dtype.h"
#include "lockstep/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A trained model. It never changes once loaded, so any number of threads may share it. */
typedef struct ls_potential ls_potential;

/** Reads a model.safetensors, or a file of nequip, SevenNet or MACE, from which it runs nothing. The caller
 *  releases *out with ls_potential_destroy(), which accepts NULL, after its workspaces. On failure *out is
 *  NULL and ls_last_error() says why. */
LS_API ls_status ls_potential_load(const char *path, ls_potential **out);
LS_API void ls_potential_destroy(ls_potential *potential);

/** The same, for one of a MACE file's heads or a SevenNet file's modes. NULL takes the file's default. A name
 *  that is not there, or NULL with no default, is LS_ERR_INPUT, with a message that lists the heads. */
LS_API ls_status ls_potential_load_head(const char *path, const char *head, ls_potential **out);

/** Species are numbered from 0, in the order of the config's type_names. */
LS_API size_t ls_potential_species_count(const ls_potential *potential);

/** NULL if there is no such species. Like all text below, it lasts as long as the potential. */
LS_API const char *ls_potential_species_name(const ls_potential *potential, size_t species);

/** The atomic number of the lightest element that maps to this species, or 0 if none does. */
LS_API int32_t ls_potential_species_element(const ls_potential *potential, size_t species);

/** That element's standard atomic weight in g/mol, or 0 unless exactly one element maps to the species. */
LS_API double ls_potential_species_mass(const ls_potential *potential, size_t species);

/** The species of this name. An unknown name is LS_ERR_INPUT, with a message that lists the known ones. */
LS_API ls_status ls_potential_find_species(const ls_potential *potential, const char *name, int32_t *species);

/** The species that an element maps to, or -1. */
LS_API int32_t ls_potential_species_of_element(const ls_potential *potential, int32_t atomic_number);

/** No two atoms further apart than this share an edge. */
LS_API double ls_potential_cutoff(const ls_potential *potential);

/** LS_F32 or LS_F64: that of the network's arithmetic. Inputs and results are double either way. */
LS_API ls_dtype ls_potential_precision(const ls_potential *potential);

/** The unit that the model records, such as "eV" or "kcal/mol". Results are never converted. */
LS_API const char *ls_potential_energy_unit(const ls_potential *potential);

/** That unit in eV. LS_ERR_INPUT if the library does not know the unit. */
LS_API ls_status ls_potential_energy_in_ev(const ls_potential *potential, double *factor);

/** 1, or the number of models in a committee. A committee's results are its members' means, and it also says
 *  how large an error it expects of them. */
LS_API size_t ls_potential_member_count(const ls_potential *potential);

/** The numbers that describe one atom. A committee has those of its first member. */
LS_API size_t ls_potential_feature_count(const ls_potential *potential);

/** The most bytes in a row of an ls_ghost_exchange, or 0 if the model exchanges nothing, as with a single
 *  Allegro. */
LS_API size_t ls_potential_exchange_size(const ls_potential *potential);

/** Working memory and a neighbour list, for one caller at a time: a second gets LS_ERR_ARG. It grows to the
 *  largest system seen. */
typedef struct ls_workspace ls_workspace;

/** Like every struct here, this starts from its _DEFAULTS macro, which sets `size`.
 *  Later releases add fields at the end only. No option changes a bit of any result. */
typedef struct {
    size_t size;
    /** Threads within one evaluation or batch on the CPU, from 1 to 1024. */
    size_t threads;
    /** While frames follow each other closely, as in MD, the neighbour list reaches this far past the cutoff,
     *  and is kept until an atom has moved half as far. 0 searches every frame. */
    double skin;
    /** "cpu"; "auto", for a GPU if there is one; "cuda", "cuda:N", "opencl" or "opencl:N". NULL stands for
     *  the variable LS_DEVICE, or if that is not set for "cpu". */
    const char *device;
    /** This process's number among those of its node that have the same ls_workspace_device_visibility(), and
     * how many those are; 0 counts as 1. They take the GPUs in turn, unless `device` has a number. */
    size_t node_rank, node_ranks;
} ls_workspace_options;

#define LS_WORKSPACE_DEFAULTS                                                                                \
    { sizeof(ls_workspace_options), 1, 0.6, NULL, 0, 1 }

/** A digest of the variables that hide GPUs, such as CUDA_VISIBLE_DEVICES. Processes of one node see the same
 *  GPUs if they get the same number. */
LS_API uint64_t ls_workspace_device_visibility(void);

/** `options` may be NULL. The caller releases *out with ls_workspace_destroy(), which accepts NULL. On
 *  failure *out is NULL. A device that is named but absent, or that cannot give the CPU's bits, is
 *  LS_ERR_INPUT. */
LS_API ls_status ls_workspace_create(const ls_potential *potential, const ls_workspace_options *options,
                                     ls_workspace **out);
LS_API void ls_workspace_destroy(ls_workspace *workspace);

/** What it computes on: "cpu", or a title such as "cuda:0 NVIDIA H100". The text lasts as long as it does. */
LS_API const char *ls_workspace_device(const ls_workspace *workspace);

/** What an evaluation writes. The arrays are the caller's, and one left NULL is skipped. */
typedef struct {
    size_t size;
    double *atom_energies; /**< [atoms]; 0 for a ghost */
    double *forces;        /**< [atoms, 3] */
    double *atom_virials;  /**< [atoms, 3, 3]; each pair's virial is split evenly between its two atoms */
    double energy;
    double virial[3][3]; /**< -dE/dstrain, symmetric */
    double stress[3][3]; /**< -virial / volume; NaN for a domain, and for a cell with no volume */
    /* The rest are a committee's spreads, calibrated on its validation frames. A single model gives NaN. */
    double *forces_std;    /**< [atoms]: the expected length of the error of an atom's force; 0 for a ghost */
    double max_forces_std; /**< The largest of those, even if they are skipped. */
    double energy_std;     /**< The expected RMS error of the energy; NaN for a domain. */
} ls_results;

#define LS_RESULTS_DEFAULTS                                                                                  \
    { sizeof(ls_results), NULL, NULL, NULL, 0, {{0}}, {{0}}, NULL, 0, 0 }

/** A whole system. Give either atomic_numbers or species. */
typedef struct {
    size_t size;
    size_t atom_count;
    const int32_t *atomic_numbers; /**< [atoms] */
    const int32_t *species;        /**< [atoms] */
    const double *positions;       /**< [atoms, 3]; they need not be inside the cell */
    double cell[3][3];             /**< Rows are the cell vectors. */
    bool periodic[3];
} ls_atoms;

#define LS_ATOMS_DEFAULTS                                                                                    \
    {                                                                                                        \
        sizeof(ls_atoms), 0, NULL, NULL, NULL, {{0}}, {                                                      \
            false                                                                                            \
        }                                                                                                    \
    }

/** Finds the neighbours and evaluates. The result depends on the model and the atoms alone, bit for bit.
 *
 *  It is LS_ERR_INPUT if the model lacks an element or species or has never trained on it, if a number is not
 *  finite, if two atoms are on one spot, or if the periodic cell vectors span nothing. The message counts
 *  atoms from 1. It is LS_ERR_NUMERIC if a result is not finite, and LS_ERR_MEMORY if the atoms do not fit.
 *
 *  A failure leaves `results` untouched and the workspace usable, unless its device is lost: that is
 *  LS_ERR_IO, now and from then on. */
LS_API ls_status ls_workspace_evaluate(ls_workspace *workspace, const ls_atoms *atoms, ls_results *results);

/** Evaluates atoms[count] into results[count], each with the bits that ls_workspace_evaluate() gives it. A
 *  device takes many at once, and on the CPU each thread takes one at a time, or all share a large one.
 *
 *  If a structure is refused, the message starts with "structure K: ", counted from 1, and *failed is its
 *  index. Otherwise *failed is `count`. `failed` may be NULL. After a failure, some results may have been
 *  written. */
LS_API ls_status ls_workspace_evaluate_batch(ls_workspace *workspace, size_t count, const ls_atoms *atoms,
                                             ls_results *results, size_t *failed);

/** Sets features[atoms, ls_potential_feature_count()]: what the network's last weights multiply. They do not
 *  change when the system is turned, moved or renumbered, so they tell how alike two atoms' surroundings are.
 *  It fails as ls_workspace_evaluate() does, but may then have written to the array. */
LS_API ls_status ls_workspace_features(ls_workspace *workspace, const ls_atoms *atoms, double *features);

/** As ls_workspace_evaluate(), and for velocities[atoms, 3] it also sets the potential part of the heat flux,
 *      flux = the sum over atoms i, and atoms and images j, of (r_i - r_j) (dU_i/dr_j . v_j),
 *  where U_i is an atom's energy. Its unit is that of an energy times a velocity; it is not divided by the
 *  volume. The whole flux is this plus the sum of (U_i + m_i v_i^2 / 2) v_i. The atoms' virials cannot give
 *  it. A velocity that is not finite is LS_ERR_INPUT. */
LS_API ls_status ls_workspace_heat_flux(ls_workspace *workspace, const ls_atoms *atoms,
                                        const double *velocities, ls_results *results, double flux[3]);

/** How many evaluations have searched for neighbours. The others kept the list. */
LS_API size_t ls_workspace_search_count(const ls_workspace *workspace);

/** Passes features between domains, in place, in rows[atoms, width] of `dtype`. Going forward, it sets each
 *  ghost's row to its owner's. In reverse it adds each ghost's row to its owner's, and may spoil the ghosts'.
 *  It runs on the thread that called the evaluation, the same number of times in every domain, even an empty
 *  one. After a failure it is not called again, and the evaluation returns its status. */
typedef ls_status (*ls_ghost_exchange)(void *context, bool reverse, ls_dtype dtype, void *rows, size_t width);

/** Atoms with the host's own neighbour list: a whole system, or one domain of it. A ghost stands for an atom
 *  that is owned elsewhere, or for a periodic image. A host that knows which atom an image belongs to saves
 *  work by naming that atom in the pair, with the vector to the image: an atom may so pair with itself. */
typedef struct {
    size_t size;
    size_t owned_count, ghost_count; /**< The owned atoms come first. */
    const int32_t *species;          /**< [owned + ghosts] */
    size_t pair_count;
    /** [pairs, 2]: every pair within the cutoff that has an owned atom, in any order. So a pair that crosses
     *  a border is in both domains. Pairs beyond the cutoff, or of two ghosts, are ignored. */
    const int32_t *pairs;
    const double *vectors; /**< [pairs, 3], from the first atom to the second; or give `positions` */
    /** False if each pair is listed once. True if each is listed from every end that is owned, with that end
     *  first, as in a full neighbour list. Entries with first > second are then ignored, and may be left
     *  out. */
    bool full;
    /** May be NULL if no domain has ghosts, or if ls_potential_exchange_size() is 0. */
    ls_ghost_exchange exchange;
    void *exchange_context;

    /** In place of `vectors`: [position_count, 3]. A pair's vector then runs from the position that its first
     *  place names to that of its second, so an atom may have a position for each of its images. */
    size_t position_count;
    const double *positions;
    const int32_t *places; /**< [pairs, 2]; if NULL, they are the pairs' atoms */
    /** The host promises that `pairs`, `places` and `full` hold what they did in the workspace's last domain.
     *  They are then not read again, nor sent to a device. Positions, vectors and species may change. */
    bool same_pairs;
    /** The first so many owned atoms have no ghost anywhere. The exchange must leave their rows alone, which
     *  need not be set: a device keeps them to itself. */
    size_t inner_count;
} ls_domain;

#define LS_DOMAIN_DEFAULTS                                                                                   \
    { sizeof(ls_domain), 0, 0, NULL, 0, NULL, NULL, false, NULL, NULL, 0, NULL, NULL, false, 0 }

/** Evaluates a domain; with an exchange, all domains must call it together. The arrays of `results` cover the
 *  ghosts too: the host adds their forces and virials to their owners', and sums energy and virial over the
 *  domains. `forces_std` is already that of the whole force.
 *
 *  It fails as ls_workspace_evaluate() does, or with LS_ERR_ARG for an index out of range. A domain that
 *  fails may not have joined the exchanges, so its host must stop the others. */
LS_API ls_status ls_workspace_evaluate_domain(ls_workspace *workspace, const ls_domain *domain,
                                              ls_results *results);

/** As ls_workspace_evaluate_domain(), and it also sets the domain's share of ls_workspace_heat_flux(), which
 *  the host sums over the domains. `velocities` is [owned + ghosts, 3]. It exchanges more rows, so if one
 *  domain calls it, all must. */
LS_API ls_status ls_workspace_domain_heat_flux(ls_workspace *workspace, const ls_domain *domain,
                                               const double *velocities, ls_results *results, double flux[3]);

#ifdef __cplusplus
}
#endif
#endif
