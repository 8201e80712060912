# NequIP on mlearn silicon: a whole run, whose schedule ends with its last step.
run: [train, test]
types: [Si]
cutoff: 5.0
steps: 20000

data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 456
  split_dataset: {file_path: mlearn_si/Si_train.xyz, train: 204, val: 10}
  test_file_path: mlearn_si/Si_test.xyz
  key_mapping: {force: forces}
  transforms:
    - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper
      model_type_names: ${types}
    - _target_: nequip.data.transforms.NeighborListTransform
      r_max: ${cutoff}
  train_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 2, shuffle: true, drop_last: true}

trainer:
  _target_: lightning.Trainer
  max_epochs: -1
  max_steps: ${steps}
  check_val_every_n_epoch: 10

training_module:
  _target_: nequip.train.EMALightningModule
  ema_decay: 0.995
  loss:
    _target_: nequip.train.EnergyForceLoss
    per_atom_energy: true
    coeffs: {total_energy: 20.0, forces: 1.0}
  val_metrics:
    _target_: nequip.train.EnergyForceMetrics
    coeffs: {per_atom_energy_mae: 1.0, forces_mae: 1.0}
  test_metrics: ${training_module.val_metrics}
  optimizer: {_target_: torch.optim.Adam}
  lr_scheduler:
    interval: step
    scheduler:
      _target_: torch.optim.lr_scheduler.OneCycleLR
      max_lr: 0.02
      total_steps: ${steps}
      pct_start: 0.02
      final_div_factor: 100
      cycle_momentum: false
  model:
    _target_: nequip.model.NequIPGNNModel
    seed: 456
    model_dtype: float32
    type_names: ${types}
    r_max: ${cutoff}
    parity: false
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:forces_rms}
    num_layers: 3
    l_max: 2
    num_features: 32
    radial_mlp_depth: 2
    radial_mlp_width: 64
