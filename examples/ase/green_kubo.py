"""The thermal conductivity of a periodic cell, by Green and Kubo: see docs/heat-flux.md.

python examples/ase/green_kubo.py runs/mine cell.xyz --kelvin 600
"""

import argparse

import ase.io
import numpy as np
from ase import units
from ase.md.bussi import Bussi
from ase.md.verlet import VelocityVerlet
from numpy.typing import NDArray

from lockstep.ase import LockstepCalculator

WATTS_PER_METRE = units.J / units.s / units.m


def conductivities(
    flux: NDArray[np.float64], interval: float, lags: int, volume: float, kelvin: float
) -> NDArray[np.float64]:
    """From flux[samples, 3] in ASE's units to W/(m K), with the integral ended at each lag from 1 on."""
    correlation = np.array([(flux[lag:] * flux[: len(flux) - lag]).mean() for lag in range(lags)])
    integrals = np.cumsum(correlation[1:] + correlation[:-1]) * interval / 2
    return np.asarray(integrals / (volume * units.kB * kelvin**2) / WATTS_PER_METRE)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a model.safetensors, or its run folder")
    parser.add_argument("structure", help="any file that ASE reads; its last frame is used")
    parser.add_argument("--kelvin", type=float, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timestep", type=float, default=0.5, help="in fs")
    parser.add_argument("--settle", type=int, default=20000, help="steps with a thermostat")
    parser.add_argument("--steps", type=int, default=1000000, help="steps at constant energy")
    parser.add_argument("--every", type=int, default=10, help="steps between two samples of the flux")
    parser.add_argument("--lags", type=int, default=4000, help="samples that the correlation reaches over")

    options = parser.parse_args()
    if not 2 <= options.lags <= options.steps // options.every:
        parser.error("--lags must be from 2 to the number of samples, which is --steps over --every")
    return options


def main() -> None:
    options = read_options()
    step, random = options.timestep * units.fs, np.random.default_rng(options.seed)
    atoms = ase.io.read(options.structure)
    atoms.calc = LockstepCalculator(options.model)
    volume, masses = atoms.get_volume(), atoms.get_masses()

    atoms.set_momenta(
        np.sqrt(masses * units.kB * options.kelvin)[:, None] * random.normal(size=(len(atoms), 3))
    )
    # A drift of the whole cell would add a flux that never decays. This thermostat brings none back.
    atoms.set_velocities(atoms.get_velocities() - atoms.get_momenta().sum(axis=0) / masses.sum())
    Bussi(atoms, step, options.kelvin, taut=100 * step, rng=random).run(options.settle)

    fluxes, temperatures = [], []
    dynamics = VelocityVerlet(atoms, step)
    for _ in range(options.steps // options.every):
        dynamics.run(options.every)
        fluxes.append(atoms.calc.get_heat_flux(atoms))
        temperatures.append(2 * atoms.get_kinetic_energy() / ((3 * len(atoms) - 3) * units.kB))

    kelvin, interval = float(np.mean(temperatures)), options.every * step
    total, _, potential = (
        conductivities(part, interval, options.lags, volume, kelvin) for part in np.swapaxes(fluxes, 0, 1)
    )
    times = np.arange(1, options.lags) * interval / (1000 * units.fs)
    np.savetxt("conductivity.txt", np.c_[times, total, potential], header="ps total potential")
    print(
        f"At {kelvin:.6g} K: {total[-1]:.6g} W/(m K) from the whole flux, "
        f"{potential[-1]:.6g} from its potential part"
    )


if __name__ == "__main__":
    main()
