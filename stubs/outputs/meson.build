# Part of libnvcudla.
outputs_sources = files(
    'fill.c',
    'onnx_exit.c',
    'source.c',
    'source_files.c',
    'source_onnx.c',
    'source_replay.c',
)
