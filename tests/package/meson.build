if is_windows
    subdir_done()
endif

# They install this build, so all that is installed must have been built.
foreach name, file : {'package': 'test_installed.py', 'build': 'test_build.py'}
    test(
        name,
        pytest,
        args: files(file),
        suite: 'package',
        kwargs: pytest_test + {
            'depends': [pytest_test['depends'], dlashim_static, onnx_module],
            'env': pytest_test['env'] + {'LDFLAGS': get_option('b_coverage') ? '--coverage' : ''},
        },
    )
endforeach
