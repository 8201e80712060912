# A small NequIP potential for aspirin. This is a nequip-train config, and either program takes it:
#
#   lockstep train examples/aspirin/config.yaml --ranks 2
#   cd examples/aspirin && nequip-train -cp "$PWD" -cn config
#
# Change a key from the command line as in `trainer.max_epochs=100`. Units are the data's: eV and Å.

run: [train, test] # the test stage uses the best epoch's weights

# Variables of our own choosing, used below as ${name}.
types: [H, C, O]
cutoff: 4.0
monitored: val0_epoch/weighted_sum

data:
  _target_: nequip.data.datamodule.ASEDataModule
  seed: 456 # decides the split and the order of each epoch
  split_dataset: {file_path: train.xyz, train: 475, val: 25}
  test_file_path: test.xyz
  transforms:
    - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper
      model_type_names: ${types}
    - _target_: nequip.data.transforms.NeighborListTransform
      r_max: ${cutoff}
  # Lockstep shares each batch out among its ranks, so --ranks changes the speed and never the result.
  train_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 4, shuffle: true}
  val_dataloader: {_target_: torch.utils.data.DataLoader, batch_size: 25}
  test_dataloader: ${data.val_dataloader}
  # Measures the training set, for the ${training_data_stats:...} values of the model.
  stats_manager:
    _target_: nequip.data.CommonDataStatisticsManager
    type_names: ${types}

trainer:
  _target_: lightning.Trainer
  accelerator: cpu # `auto` takes a GPU if there is one, and gives the same result
  max_epochs: 30 # enough for a demo; the errors go on falling for hundreds more
  callbacks:
    # Keeps the weights of the epoch with the lowest validation error.
    - _target_: lightning.pytorch.callbacks.ModelCheckpoint
      monitor: ${monitored}
    # Stops after this many epochs without a new best.
    - _target_: lightning.pytorch.callbacks.EarlyStopping
      monitor: ${monitored}
      patience: 20

training_module:
  # Validation, testing and the saved model use a moving average of the weights.
  _target_: nequip.train.EMALightningModule
  ema_decay: 0.99

  # Mean squared errors. The coefficients are divided by their total.
  loss:
    _target_: nequip.train.EnergyForceLoss
    per_atom_energy: true
    coeffs: {total_energy: 1.0, forces: 1.0}

  # Every MAE and RMSE is logged; these coefficients make up `weighted_sum`.
  val_metrics:
    _target_: nequip.train.EnergyForceMetrics
    coeffs: {per_atom_energy_mae: 1.0, forces_mae: 1.0}
  test_metrics: ${training_module.val_metrics}

  optimizer: {_target_: torch.optim.Adam, lr: 0.01}

  # Halves the learning rate when validation has stalled for more than `patience` epochs.
  lr_scheduler:
    scheduler: {_target_: torch.optim.lr_scheduler.ReduceLROnPlateau, factor: 0.5, patience: 3}
    monitor: ${monitored}
    interval: epoch
    frequency: 1

  model:
    _target_: nequip.model.NequIPGNNModel
    seed: 456 # decides the initial weights
    model_dtype: float32
    type_names: ${types}
    r_max: ${cutoff}

    # Size. Raising any of these buys accuracy with time.
    num_layers: 3
    l_max: 2 # the highest degree of the features: 0 scalars, 1 vectors, 2 tensors
    parity: true # also keep features of the opposite parity, such as pseudovectors
    num_features: 16
    radial_mlp_depth: 2
    radial_mlp_width: 64

    # These bring messages, energies and forces to a scale near 1.
    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}
    per_type_energy_shifts: ${training_data_stats:per_atom_energy_mean}
    per_type_energy_scales: ${training_data_stats:per_type_forces_rms}
