# scripts/test-wheel runs these too, outside the checkout, on the installed wheel.
if is_windows
    subdir_done()
endif

python_test = pytest_test + {'depends': staged_package}
foreach name : ['bindings', 'objects', 'plugin', 'results', 'tree']
    test(
        name,
        pytest,
        args: files('test_@0@.py'.format(name)),
        suite: 'python',
        kwargs: python_test,
    )
endforeach
