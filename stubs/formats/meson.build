loadable_dep = declare_dependency(
    link_with: static_library(
        'formats',
        'abridge.c',
        'flat.c',
        'identify.c',
        'npy.c',
        'read.c',
        'scales.c',
        'spec.c',
        'text_file.c',
        'write.c',
        include_directories: stubs_include,
        dependencies: base_dep,
        kwargs: internal,
    ),
    include_directories: stubs_include,
    dependencies: base_dep,
)

if with_fakes
    subdir('onnx')
endif
