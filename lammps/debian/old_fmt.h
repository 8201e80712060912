// Debian 12's LAMMPS headers name a function that its fmt has dropped. We call nothing that uses it.
#ifndef LOCKSTEP_LAMMPS_OLD_FMT_H
#define LOCKSTEP_LAMMPS_OLD_FMT_H

#include <fmt/format.h>

#if FMT_VERSION >= 90000
namespace fmt {
template <typename... Args, typename... Given> format_args make_args_checked(const Given &...);
}
#endif

#endif
