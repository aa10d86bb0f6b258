# With a worker running on the pool `graphgram`, and the four GRAPHGRAM_ variables below set:
#   prefect --no-prompt deploy --all --prefect-file deploy/prefect.yaml
# The flows let one run at a time at a store, so an append that meets the full run waits for it.
# Set no concurrency_limit: Prefect ends a healthy run whose slot it cannot renew.
name: graphgram

# The flows are installed with graphgram, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - name: weekly
    description: Learn from all the sources. If nothing has changed, nothing is computed.
    entrypoint: graphgram_flows.pipeline.run
    work_pool: {name: graphgram}
    schedules:
      - {cron: "0 4 * * 0", timezone: UTC}
    enforce_parameter_schema: true
    parameters:
      sources: ["{{ $GRAPHGRAM_SOURCES }}"]
      store: "{{ $GRAPHGRAM_STORE }}"
      config: "{{ $GRAPHGRAM_CONFIG }}"

  - name: nightly
    description: Add the graphs that the store does not have yet.
    entrypoint: graphgram_flows.pipeline.append
    work_pool: {name: graphgram}
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}
    enforce_parameter_schema: true
    parameters:
      sources: ["{{ $GRAPHGRAM_NEW_SOURCES }}"]
      allow_empty: true
      store: "{{ $GRAPHGRAM_STORE }}"
      config: "{{ $GRAPHGRAM_CONFIG }}"
