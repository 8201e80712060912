# A tiny model, so that the data's share of time and memory shows. large_data.py writes frames.xyz.
run: [train]
types: [H, C]
cutoff: 3.0

data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 1
  split_dataset: {file_path: frames.xyz, train: 0.99, val: 0.01}
  transforms:
    - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper
      model_type_names: ${types}
    - _target_: nequip.data.transforms.NeighborListTransform
      r_max: ${cutoff}
  train_dataloader: {batch_size: 256, shuffle: true}

trainer:
  _target_: lightning.Trainer
  max_epochs: 1

training_module:
  _target_: nequip.train.NequIPLightningModule
  loss: {_target_: nequip.train.EnergyForceLoss}
  val_metrics: {_target_: nequip.train.EnergyForceMetrics}
  optimizer: {_target_: torch.optim.Adam, lr: 0.01}
  model:
    _target_: nequip.model.NequIPGNNModel
    seed: 1
    model_dtype: float32
    type_names: ${types}
    r_max: ${cutoff}
    num_layers: 1
    l_max: 0
    num_features: 4
    radial_mlp_width: 8
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:forces_rms}
