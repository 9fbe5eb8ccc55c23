if is_windows
    subdir_done()
endif

# It installs this build, so all that is installed must have been built.
test(
    'package',
    pytest,
    args: files('test_installed.py'),
    suite: 'package',
    kwargs: pytest_test + {
        'depends': [pytest_test['depends'], dlashim_static, onnx_module],
        'env': pytest_test['env'] + {'LDFLAGS': get_option('b_coverage') ? '--coverage' : ''},
    },
)
