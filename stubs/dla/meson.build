# Part of libnvcudla.
dla_sources = files(
    'device.c',
    'events.c',
    'exports.c',
    'libraries.c',
    'memory.c',
    'module.c',
    'staging.c',
    'statistics.c',
    'submit.c',
    'task.c',
)
