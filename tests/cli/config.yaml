# A tiny model with every feature that touches the result. conftest.py writes its data.
run: [train, test]
types: [H, C, O]
cutoff: 3.5
monitored: val0_epoch/weighted_sum

data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 7
  split_dataset: {file_path: train.xyz, train: 13, val: 3}
  test_file_path: test.xyz
  transforms:
    - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper
      model_type_names: ${types}
    - _target_: nequip.data.transforms.NeighborListTransform
      r_max: ${cutoff}
  train_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 4, shuffle: true}
  stats_manager: {_target_: nequip.data.CommonDataStatisticsManager, type_names: "${types}"}

trainer:
  _target_: lightning.Trainer
  max_epochs: 3
  log_every_n_steps: 1
  gradient_clip_val: 0.5
  callbacks:
    - {_target_: lightning.pytorch.callbacks.EarlyStopping, monitor: "${monitored}", patience: 10}

training_module:
  _target_: nequip.train.EMALightningModule
  ema_decay: 0.9
  loss: {_target_: nequip.train.EnergyForceLoss}
  val_metrics: {_target_: nequip.train.EnergyForceMetrics}
  train_metrics: ${.val_metrics}
  test_metrics: ${.val_metrics}
  optimizer: {_target_: torch.optim.AdamW, lr: 1e-2}
  lr_scheduler:
    scheduler: {_target_: torch.optim.lr_scheduler.ReduceLROnPlateau, factor: 0.5, patience: 0, threshold: 0.9}
    monitor: ${monitored}
  model:
    _target_: nequip.model.NequIPGNNModel
    seed: 3
    model_dtype: float32
    type_names: ${types}
    r_max: ${cutoff}
    num_layers: 2
    l_max: 2
    num_features: 8
    radial_mlp_width: 16
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:per_type_forces_rms}
    per_type_energy_shifts_trainable: true
    pair_potential: {_target_: nequip.nn.pair_potential.ZBL, units: metal, chemical_species: "${types}"}
