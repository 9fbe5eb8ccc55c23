# What libdlashim-fake is made of.
core_sources = files(
    'call.c',
    'dependency.c',
    'hosts.c',
    'object.c',
    'plumbing.c',
    'run.c',
    'say.c',
    'scheduler.c',
    'site.c',
    'span.c',
    'state.c',
    'tally.c',
    'tracks.c',
    'wait.c',
    'workers.c',
    platform / 'lines.c',
    platform / 'room.c',
    platform / 'stack.c',
)

# A report leaves out the frames of a shim that is linked into the program, which only their files tell.
configure_file(
    output: 'shim_files.h',
    configuration: {'SHIM_FILES': '"@0@"'.format('", "'.join(shim_file_names))},
)
