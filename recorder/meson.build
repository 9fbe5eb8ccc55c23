# The command shares this with the recorder.
recorder_dep = declare_dependency(
    sources: files('shared.c'),
    include_directories: include_directories('..'),
    dependencies: loadable_dep,
)

# Windows ends a process's threads before a library could finish its writing.
recorder_libs = []
if is_windows
    subdir_done()
endif

# It takes only declarations from the fakes' headers, and is linked to none of the fakes.
recorder_libs += shared_module(
    'dlashim-record',
    'buffers.c',
    'handles.c',
    'hybrid.c',
    'libraries.c',
    'recorder.c',
    'standalone.c',
    'tasks.c',
    'writer.c',
    c_args: '-DDLASHIM_CUDA_SUBSET',
    include_directories: ['../stubs/include', '../stubs/include/cuda'],
    dependencies: recorder_dep,
    gnu_symbol_visibility: 'hidden',
    link_args: '-Wl,-z,nodelete',
    install: true,
    install_dir: shim_dir,
)
