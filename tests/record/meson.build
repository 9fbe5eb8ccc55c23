if is_windows
    subdir_done()
endif

drive = executable(
    'drive',
    'drive.c',
    include_directories: '../../examples',
    dependencies: [cudla_dep, fake_dep],
)

record_test = pytest_test + {'depends': pytest_test['depends'] + [drive, onnx_module]}
foreach name : ['looking', 'recorder', 'replay']
    test(name, pytest, args: files('test_' + name + '.py'), suite: 'record', kwargs: record_test)
endforeach

# The same in builds that have no Python, such as those with a sanitizer.
foreach mode : ['hybrid', 'standalone', 'closed']
    test(
        'round-trip-' + mode,
        find_program('round-trip'),
        args: [dlashim_tool, drive, mode],
        depends: pytest_test['depends'],
        suite: 'record',
        timeout: 120,
    )
endforeach
