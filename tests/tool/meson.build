# One test installs the build, so everything that is installed has to exist.
needed = [dlashim_static, onnx_module, fixtures['old']]
tool_test = pytest_test + {'depends': pytest_test['depends'] + needed}

foreach name : ['command', 'infer', 'layouts', 'run']
    test(name, pytest, args: files('test_' + name + '.py'), suite: 'tool', kwargs: tool_test)
endforeach
