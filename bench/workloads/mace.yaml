# A MACE of MPA-0's shape, on 64-atom silicon cells, with stress. With 89 types it has MPA-0's parameters.
run: [train]
types: [Si]
cutoff: 6.0

data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 456
  split_dataset: {file_path: si_nequip_tutorial/sitraj.xyz, train: 0.9, val: 0.1}
  transforms:
    - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper
      model_type_names: ${types}
    - _target_: nequip.data.transforms.NeighborListTransform
      r_max: ${cutoff}
  train_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 4, shuffle: true}
  val_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 10}
  stats_manager:
    _target_: nequip.data.CommonDataStatisticsManager
    type_names: ${types}

trainer:
  _target_: lightning.Trainer
  accelerator: cpu
  max_epochs: 1

training_module:
  _target_: nequip.train.EMALightningModule
  ema_decay: 0.99
  loss:
    _target_: nequip.train.EnergyForceStressLoss
    per_atom_energy: true
    coeffs: {total_energy: 1.0, forces: 1.0, stress: 1.0}
  val_metrics:
    _target_: nequip.train.EnergyForceStressMetrics
    coeffs: {total_energy_mae: 1.0, forces_mae: 1.0}
  optimizer: {_target_: torch.optim.Adam, lr: 0.001}
  model:
    _target_: lockstep.model.MACEModel
    seed: 456
    model_dtype: float32
    type_names: ${types}
    r_max: ${cutoff}
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:forces_rms}
    first_interaction: density
    interaction: density_residual
    num_bessels: 10
    agnesi: true
    pair_potential:
      _target_: lockstep.nn.MACEZBL
      units: metal
      chemical_species: ${types}
