import ase.io
import pytest
import yaml
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from numpy.random import default_rng

import lockstep

CONFIG = """
run: [train]
types: [Cu, Au]
data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 1
  split_dataset: {file_path: alloys.xyz, train: 36, val: 4}
  transforms:
    - {_target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper, model_type_names: "${types}"}
    - {_target_: nequip.data.transforms.NeighborListTransform, r_max: 4.0}
  train_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 4, shuffle: true}
trainer: {_target_: lightning.Trainer, max_epochs: 2}
training_module:
  _target_: nequip.train.NequIPLightningModule
  loss: {_target_: nequip.train.EnergyForceStressLoss, coeffs: {total_energy: 5, forces: 1, stress: 50}}
  val_metrics: {_target_: nequip.train.EnergyForceStressMetrics}
  optimizer: {_target_: torch.optim.Adam, lr: 1e-2}
  model:
    _target_: nequip.model.NequIPGNNModel
    seed: 1
    model_dtype: float64
    type_names: ${types}
    r_max: 4.0
    num_layers: 2
    l_max: 1
    num_features: 8
    radial_mlp_width: 16
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:forces_rms}
"""


@pytest.fixture(scope="session")
def alloy_config(tmp_path_factory):
    """The path of a config, beside strained cells of copper and gold that ASE's EMT has labelled."""
    folder = tmp_path_factory.mktemp("alloys")
    random = default_rng(0)
    for index in range(40):
        atoms = bulk("Cu", a=random.uniform(3.45, 3.95), cubic=True)
        atoms.symbols[: index % 2] = "Au"
        atoms.set_cell(atoms.cell + random.normal(scale=0.06, size=(3, 3)), scale_atoms=True)
        atoms.rattle(0.08, seed=index)
        atoms.calc = EMT()
        labels = {
            "energy": atoms.get_potential_energy(),
            "forces": atoms.get_forces(),
            "stress": atoms.get_stress(),
        }
        atoms.calc = SinglePointCalculator(atoms, **labels)
        ase.io.write(folder / "alloys.xyz", atoms, append=True)
    (folder / "alloys.yaml").write_text(CONFIG)
    return folder / "alloys.yaml"


@pytest.fixture
def alloy_mapping(alloy_config):
    mapping = yaml.safe_load(CONFIG)
    mapping["data"]["split_dataset"]["file_path"] = alloy_config.with_name("alloys.xyz")
    return mapping


@pytest.fixture(scope="session")
def alloy_model(alloy_config):
    """A NequIP in float64, trained well enough to hold a crystal together."""
    out = alloy_config.with_name("run")
    return lockstep.train(alloy_config, {"trainer.max_epochs": 40}, out=out, threads=1, quiet=True).model
