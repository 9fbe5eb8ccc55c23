kernels_host_dep = declare_dependency(
    link_with: static_library(
        'kernels-host',
        'forms.c',
        'host.c',
        'images.c',
        dependencies: kernels_static_dep,
    ),
    include_directories: '.',
    dependencies: kernels_static_dep,
)

foreach name : ['accesses', 'checks', 'execution', 'instructions', 'modules']
    test(
        name,
        executable(
            name,
            name + '.c',
            c_args: '-DKERNELS_MODULE_PATH="@0@"'.format(kernels_module.full_path()),
            dependencies: [cmocka_dep, kernels_host_dep],
        ),
        suite: 'kernels',
        depends: kernels_module,
        kwargs: cmocka_test,
    )
endforeach

# The compiler knows which objdump reads its output.
objdump = find_program(
    run_command(cc.cmd_array(), '-print-prog-name=objdump', check: false).stdout().strip(),
    native: true,
    required: false,
)
if kernels_are_vectorised and objdump.found()
    baseline_name = host_machine.cpu_family() == 'x86_64' ? 'sse2' : 'neon'
    foreach set, library : kernels_vector_libs
        name = set == 'baseline' ? baseline_name : set
        test(
            'vectorised-' + name,
            find_program('python3', native: true),
            args: [files('vectorised.py'), objdump.full_path(), name, library.full_path()],
            suite: 'kernels',
            depends: library,
        )
    endforeach
endif

# The fuzzers of the interpreter are programs of their own, made with the rig in tests/fuzz.
if is_windows
    subdir_done()
endif

kernel_fuzzing = {
    'include_directories': '../fuzz',
    'dependencies': [cmocka_dep, kernels_host_dep],
}
test(
    'fuzz-seeds',
    executable('replay', 'fuzz.c', '../fuzz/replay.c', kwargs: kernel_fuzzing),
    suite: 'kernels',
    kwargs: cmocka_test,
)
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable(
        'fuzzer',
        'fuzz.c',
        '../fuzz/fuzzer.c',
        link_args: '-fsanitize=fuzzer',
        kwargs: kernel_fuzzing,
    )
endif
