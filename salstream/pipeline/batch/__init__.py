"""Many files at once, on local processes, a Dask cluster or any `concurrent.futures` executor.

    inputs → planning → running ──executor──▶ task
                           └── staging ◀────────┘

A worker writes only into a staging folder, and the caller's process gives each result its name.
So a worker can die, or be given the same file twice, and leave nothing behind.
"""
