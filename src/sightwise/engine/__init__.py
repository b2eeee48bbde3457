"""Local inference. Only `worker` is light; every other module here needs torch."""
