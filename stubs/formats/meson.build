loadable_dep = declare_dependency(
    link_with: static_library(
        'formats',
        'abridge.c',
        'describe.c',
        'difference.c',
        'flat.c',
        'identify.c',
        'npy.c',
        'onnx/graph.c',
        'onnx/net.c',
        'onnx/net_shapes.c',
        'onnx/net_values.c',
        'onnx/protobuf.c',
        'read.c',
        'recording/read.c',
        'recording/write.c',
        'scales.c',
        'spec.c',
        'text_file.c',
        'trtexec.c',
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
