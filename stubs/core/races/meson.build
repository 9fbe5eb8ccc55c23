# The race checks, which are part of libdlashim-fake.
core_sources += files(
    'arena.c',
    'checksum.c',
    'clock.c',
    'deque.c',
    'history.c',
    'ledger.c',
    'order.c',
    'races.c',
    'report.c',
    'shape.c',
    'site.c',
    'watch.c',
    'written.c',
    platform / 'fault.c',
    platform / 'lines.c',
    platform / 'memory.c',
    platform / 'stack.c',
)

# A report leaves out the frames of a shim that is linked into the program, which only their files tell.
configure_file(
    output: 'shim_files.h',
    configuration: {'SHIM_FILES': '"@0@"'.format('", "'.join(shim_file_names))},
)
