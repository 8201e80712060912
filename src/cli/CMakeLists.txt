add_executable(lockstep_cli
  arguments.c bar.c errors.c frames_file.c help.c json.c main.c parser.c passes.c phrases.c physics.c quoting.c reading.c terminal.c
  commands/check.c
  commands/convert.c commands/convert_data.c commands/converted.c commands/devices.c commands/export.c commands/import.c commands/inspect.c
  commands/inspect_model.c
  commands/predict.c commands/report.c commands/select.c commands/strategies.c commands/table.c commands/test.c commands/train.c
  training/advice.c training/announce.c training/dry_run.c training/epoch_row.c training/epochs.c
  training/outlook.c training/parent.c training/shifts.c
  launch/autopsy.c launch/launch.c launch/rank.c launch/protocol.c launch/session.c launch/supervisor.c)
set_target_properties(lockstep_cli PROPERTIES OUTPUT_NAME lockstep RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(lockstep_cli PRIVATE lockstep_automatic lockstep_report lockstep_select)
