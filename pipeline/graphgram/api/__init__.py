"""Running the pipeline from Python, with no Prefect."""
