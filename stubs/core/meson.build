# What libdlashim-fake is made of.
core_sources = files(
    'block.c',
    'call.c',
    'control.c',
    'dependency.c',
    'object.c',
    'registry.c',
    'say.c',
    'scheduler.c',
    'state.c',
    'summary.c',
)
