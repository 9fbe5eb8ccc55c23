# Part of libnvcudla.
outputs_sources = files(
    'onnx_exit.c',
    'source.c',
    'source_files.c',
    'source_onnx.c',
)
