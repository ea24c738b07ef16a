# Read on every run. It overrides --profile key by key, so keep cores and resources out of it.
rerun-incomplete: true
scheduler: greedy # the default solver takes longer than the small jobs that it schedules
rerun-triggers: [mtime, input] # settings and code are in the names of the files
quiet: [host, reason]
