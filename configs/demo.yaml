# `make demo`: the default settings, on the NCI molecules that ship with RDKit.
orchestrator: prefect # With no Prefect API configured, a temporary server is started.
