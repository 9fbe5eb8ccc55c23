if is_windows
    subdir_done()
endif

test(
    'gate',
    pytest,
    args: files('test_findings.py', 'test_reports.py', 'test_runners.py'),
    suite: 'gate',
    kwargs: pytest_test + {
        'depends': [pytest_test['depends'], dlashim_static, onnx_module, staged_package],
    },
)
