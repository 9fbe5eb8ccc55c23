helpers = [onnx_module, executable('exiting', 'exiting.c', dependencies: dlashim_dep)]
helpers += executable('feed', 'feed.c', include_directories: '../../examples', dependencies: [cudla_dep, fake_dep])
if not is_windows
    helpers += executable(
        'forking',
        'forking.c',
        include_directories: '../../examples',
        dependencies: [cudla_dep, fake_control_dep],
    )
endif
foreach name, example : examples
    helpers += example
endforeach

results_test = pytest_test + {'depends': pytest_test['depends'] + helpers + demo_programs}
foreach name : ['check', 'check_rules', 'checkers', 'demo', 'models', 'releases', 'sources', 'runtime', 'values']
    test(
        name,
        pytest,
        args: files('test_' + name + '.py'),
        suite: 'results',
        kwargs: results_test,
    )
endforeach
