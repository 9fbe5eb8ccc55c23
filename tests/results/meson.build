exiting = executable('exiting', 'exiting.c', dependencies: dlashim_dep)
results_test = pytest_test + {'depends': pytest_test['depends'] + [onnx_module, exiting]}
foreach name : ['models', 'sources', 'runtime']
    test(
        'results-' + name,
        pytest,
        args: files('test_' + name + '.py'),
        suite: 'results',
        kwargs: results_test,
    )
endforeach
