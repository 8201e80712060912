# 13 frames, so that the second of two ranks has none in each epoch's last step.
run: [train, test]
types: [C, H, O]

data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 7
  split_dataset: {file_path: "${frames}", train: 13, val: 5, test: 3}
  transforms:
    - {_target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper, model_type_names: "${types}"}
    - {_target_: nequip.data.transforms.NeighborListTransform, r_max: 3.0}
  train_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 4, shuffle: true}
  val_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 2}
  test_dataloader: ${.val_dataloader}
  stats_manager: {_target_: nequip.data.CommonDataStatisticsManager, type_names: "${types}"}

trainer:
  _target_: lightning.Trainer
  accelerator: cpu
  devices: 1
  strategy: {_target_: nequip.train.SimpleDDPStrategy}
  max_epochs: 2
  gradient_clip_val: 0.5
  enable_progress_bar: false
  logger: {_target_: lightning.pytorch.loggers.CSVLogger, save_dir: ., name: logs, version: 0}
  callbacks:
    - {_target_: lightning.pytorch.callbacks.ModelCheckpoint, dirpath: ., filename: final}

training_module:
  _target_: nequip.train.EMALightningModule
  ema_decay: 0.9
  loss: {_target_: nequip.train.EnergyForceLoss}
  val_metrics: {_target_: nequip.train.EnergyForceMetrics}
  train_metrics: ${.val_metrics}
  test_metrics: ${.val_metrics}
  optimizer: {_target_: torch.optim.Adam, lr: 0.01}
  model:
    seed: 3
    model_dtype: float64
    type_names: ${types}
    r_max: 3.0
    num_layers: 2
    l_max: 1
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:per_type_forces_rms}
