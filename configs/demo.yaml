# `make demo`: the default kernels on the NCI molecules that ship with RDKit.
cluster: {k: 8}
orchestrator: prefect # With no Prefect API configured, a temporary server is started.
