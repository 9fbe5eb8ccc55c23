kernels_host_dep = declare_dependency(
    link_with: static_library('kernels-host', 'host.c', dependencies: kernels_static_dep),
    include_directories: '.',
    dependencies: kernels_static_dep,
)

foreach name, more : {'instructions': ['forms.c']}
    test(
        'kernels-' + name,
        executable(name, name + '.c', more, dependencies: [cmocka_dep, kernels_host_dep]),
        kwargs: cmocka_test,
    )
endforeach
