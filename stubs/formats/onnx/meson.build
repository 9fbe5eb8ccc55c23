onnx_dep = declare_dependency(
    link_with: static_library('onnx', 'network.c', 'onnx.c', dependencies: loadable_dep, kwargs: internal),
    dependencies: loadable_dep,
)

onnx_module = shared_library(
    'dlashim-onnx',
    'module.c',
    'runtime.c',
    platform / 'host.c',
    name_prefix: is_windows ? '' : 'lib',
    link_args: is_windows ? dll_link_args : [],
    gnu_symbol_visibility: 'hidden',
    dependencies: loadable_dep,
    install: true,
    install_dir: fake_dir,
)

# What scripts/get-onnxruntime fetched is for the machine that builds.
onnxruntime_cache = meson.project_source_root() / '.cache/onnxruntime'
has_onnxruntime = not meson.is_cross_build() and fs.exists(onnxruntime_cache / 'libonnxruntime.so.1')
if has_onnxruntime
    foreach name, folder : {
        'libonnxruntime.so.1': fake_dir,
        'LICENSE': get_option('datadir') / 'doc/dlashim/onnxruntime',
        'ThirdPartyNotices.txt': get_option('datadir') / 'doc/dlashim/onnxruntime',
    }
        configure_file(
            input: onnxruntime_cache / name,
            output: name,
            copy: true,
            install_dir: folder,
        )
    endforeach
endif
summary('ONNX Runtime', has_onnxruntime ? 'copied from .cache/' : 'looked for at run time')

# For programs that call ONNX Runtime themselves.
onnxruntime_dep = declare_dependency(
    sources: files('runtime.c', platform / 'host.c'),
    dependencies: loadable_dep,
)
