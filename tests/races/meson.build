races_dep = declare_dependency(
    link_with: static_library(
        'races',
        'kernel.c',
        'scene.c',
        include_directories: stubs_include,
        dependencies: [dlashim_dep, support_dep],
    ),
    include_directories: stubs_include,
    dependencies: [dlashim_dep, support_dep],
)

foreach name, sources : {
    'bytes': ['bytes.c'],
    'caches': ['caches.c'],
    'cpu': ['cpu.c'],
    'fresh': ['fresh.c'],
    'managed': ['managed.c'],
    'memory': ['memory.c'],
    'order': ['order.c'],
    'model': ['model.c', 'actions.c', 'graph.c'],
}
    program = executable('races-' + name, sources, c_args: '-g', dependencies: races_dep)
    test(name, program, suite: 'races', kwargs: racing)
endforeach

if not is_windows
    # The tests build this themselves. Here it only meets the compiler's warnings and the linters.
    executable('races-client', 'linux/client.c', dependencies: [cudla_dep, support_dep])
    test(
        'programs',
        pytest,
        args: files('test_programs.py'),
        suite: 'races',
        kwargs: pytest_test + {'depends': pytest_test['depends'] + [dlashim_static]},
    )
endif
