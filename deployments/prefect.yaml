# kohmap's deployments for a process work pool. This file is all that is needed besides the
# installed package. docs/scheduling.md has the steps; in short:
#
#   prefect worker start --pool kohmap --type process --install-policy never
#   KOHMAP_STORE=/srv/kohmap/store KOHMAP_CONFIG=/srv/kohmap/kohmap.toml prefect deploy --all
#
# Both paths must be absolute, because a worker runs each flow in a temporary folder.
# KOHMAP_CONFIG may also be a preset, such as `default`. For an index with its members, define
# a group in the settings, or add `symbol: IMOEX` and `members: true` to the parameters below.

name: kohmap

# The code is installed, so there is nothing to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  parameters: &parameters
    store: "{{ $KOHMAP_STORE }}"
    config: "{{ $KOHMAP_CONFIG }}"
  work_pool: &work_pool
    name: kohmap
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_SERVER_ANALYTICS_ENABLED: "false"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

# Neither has a concurrency limit: one can stay held after a crash and block the schedule.
# The store's own locks keep runs from colliding.
deployments:
  - name: daily
    entrypoint: kohmap.flows.prefect_flows.daily
    # No date is given: late runs start out of order, so each run catches up by itself.
    parameters: *parameters
    work_pool: *work_pool
    # An index's close is published at about 20:00, and the whole day's results at midnight.
    schedules:
      - cron: "5,45 20 * * *"
        timezone: Europe/Moscow
      - cron: "15 0,6 * * *"
        timezone: Europe/Moscow

  - name: backfill
    entrypoint: kohmap.flows.prefect_flows.backfill
    parameters: *parameters
    work_pool: *work_pool
