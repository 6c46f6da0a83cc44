"""One Prefect task for each stage, and the Dask graphs, cluster and storage that they use."""
