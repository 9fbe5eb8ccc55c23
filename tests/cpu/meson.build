if is_windows
    subdir_done()
endif

# The tests build these themselves. Here they only meet the compiler's warnings and the linters.
foreach name : ['atomics', 'buffers', 'threads']
    static_library('cpu-' + name, name + '.c', dependencies: [cudla_dep, support_dep])
endforeach

foreach name : ['buffers', 'builds', 'delays']
    test(
        name,
        pytest,
        args: files('test_@0@.py'.format(name)),
        suite: 'cpu',
        kwargs: pytest_test + {'depends': pytest_test['depends'] + [hooks_lib, staged_package]},
    )
endforeach
