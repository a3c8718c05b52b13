# The deployments that `hoofbeat schedule` makes, for a team that keeps its Prefect deployments in files.
# Copy this file into the workspace, edit the parameters and schedules, and run there:
#
#   prefect work-pool create hoofbeat --type process
#   prefect deploy --all
#
# The flows come from the installed package, so a worker needs Hoofbeat and the workspace, but no checkout.
pull: []

definitions:
  pool: &pool
    name: hoofbeat
    job_variables:
      command: python -P -m prefect.engine
      working_dir: /workspace
      env: {DO_NOT_TRACK: "1", PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"}

deployments:
  - name: my-study
    entrypoint: hoofbeat.flows.scheduled.retrain
    parameters: {study: study.yaml, effort: standard}
    schedules: [{cron: "0 2 * * 1", timezone: UTC}]
    work_pool: *pool

  - name: my-study
    entrypoint: hoofbeat.flows.scheduled.monitor
    parameters: {study: study.yaml, file: latest.csv}
    schedules: [{cron: "0 6 * * *", timezone: UTC}]
    work_pool: *pool

  # In place of retraining. Every flow takes `notify`, the name of a notification block.
  # - name: my-study
  #   entrypoint: hoofbeat.flows.scheduled.recalibrate
  #   parameters: {study: study.yaml, notify: slack-webhook/on-call}
  #   schedules: [{cron: "0 2 1 * *", timezone: UTC}]
  #   work_pool: *pool

  # For dated records, whose monitor takes `since: 2y` in place of `file`.
  # - name: my-study
  #   entrypoint: hoofbeat.flows.scheduled.screen
  #   parameters: {study: study.yaml, top: 100}
  #   schedules: [{cron: "0 5 1 * *", timezone: UTC}]
  #   work_pool: *pool
