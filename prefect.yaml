# A nightly refresh on a Prefect worker. Edit it, then run `prefect deploy --all`.
deployments:
  - name: nightly
    entrypoint: wordvec_flows.refresh_flow.refresh
    work_pool:
      name: wordvec
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    parameters:
      # Any of wordvec's settings. Relative paths start from the folder in which you deploy.
      settings:
        workspace: artifacts
        ingest:
          sources: [corpus]
        publish:
          keep: 10
