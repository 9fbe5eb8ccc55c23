# Part of libnvcudla.
dla_sources = files(
    'device.c',
    'events.c',
    'exports.c',
    'inputs.c',
    'libraries.c',
    'looks.c',
    'memory.c',
    'module.c',
    'staging.c',
    'statistics.c',
    'submit.c',
    'task.c',
    'values.c',
)

# Part of libdlashim-fake. The command shares the last.
control_sources = files(
    'control/control.c',
    'control/engines.c',
    'control/history.c',
    'control/plugin.c',
    'control/summary.c',
)
totals_sources = files('control/run_file.c', 'control/totals.c')
core_sources += control_sources + totals_sources
