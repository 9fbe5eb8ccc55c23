# What libdlashim-fake is made of.
core_sources = files(
    'block.c',
    'call.c',
    'dependency.c',
    'hosts.c',
    'object.c',
    'registry.c',
    'run.c',
    'say.c',
    'scheduler.c',
    'span.c',
    'state.c',
    'tally.c',
    'tracks.c',
    'wait.c',
    'workers.c',
)
subdir('races')
