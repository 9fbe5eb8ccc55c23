if is_windows
    subdir_done()
endif

# They install this build, so all that is installed must have been built.
foreach name : ['build', 'cpp', 'installed', 'manual']
    test(
        name,
        pytest,
        args: files('test_@0@.py'.format(name)),
        suite: 'package',
        kwargs: pytest_test + {
            'depends': [pytest_test['depends'], dlashim_static, onnx_module, staged_package],
        },
    )
endforeach
