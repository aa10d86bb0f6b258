"""The store: Parquet and Zarr, described by a manifest. docs/store.md gives the format."""
