test(
    'docs',
    pytest,
    args: files('test_docs.py'),
    suite: 'docs',
    kwargs: pytest_test + {'depends': pytest_test['depends'] + [dlashim_static]},
)
test('layers', pytest, args: files('test_layers.py'), suite: 'docs', kwargs: pytest_test)
