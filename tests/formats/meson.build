# The corpus is the folder in DLASHIM_TEST_LOADABLES, which CONTRIBUTING.md describes.
foreach name : ['corpus', 'layout', 'loadable', 'npy', 'text']
    test(
        name,
        executable(
            'test-' + name,
            name + '.c',
            dependencies: [cmocka_dep, loadable_dep, cc.find_library('m', required: false)],
        ),
        suite: 'formats',
        kwargs: cmocka_test,
    )
endforeach
