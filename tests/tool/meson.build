foreach name : ['command', 'infer', 'layouts', 'run']
    test(name, pytest, args: files('test_' + name + '.py'), suite: 'tool', kwargs: pytest_test)
endforeach
