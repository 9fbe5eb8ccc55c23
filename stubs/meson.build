fake_include = include_directories('include')
fake_cuda_include = include_directories('include/cuda')
nvsci_headers = files('include/nvscibuf.h', 'include/nvscierror.h', 'include/nvscisync.h')
cuda_headers = files(
    'include/cuda/cuda.h',
    'include/cuda/cuda_runtime.h',
    'include/cuda/cuda_runtime_api.h',
)
install_headers('include/dlashim/fake.h', install_dir: header_dir)
install_headers(nvsci_headers, install_dir: header_dir / 'fake')
install_headers(cuda_headers, install_dir: header_dir / 'fake/cuda')

internal = {'gnu_symbol_visibility': 'hidden', 'pic': true}

loadable_dep = declare_dependency(
    link_with: static_library(
        'loadable',
        'loadable/flat.c',
        'loadable/number.c',
        'loadable/read.c',
        'loadable/scales.c',
        'loadable/spec.c',
        'loadable/write.c',
        dependencies: base_dep,
        kwargs: internal,
    ),
    include_directories: 'loadable',
    dependencies: base_dep,
)

header_tables = custom_target(
    input: cudla_headers + nvsci_headers + cuda_headers,
    output: 'header_tables.h',
    command: [find_program('core/header_tables.py'), '@OUTPUT@', '@INPUT@'],
)

options_dep = declare_dependency(
    link_with: static_library(
        'options',
        'core/fault_names.c',
        'core/options.c',
        header_tables,
        dependencies: loadable_dep,
        kwargs: internal,
    ),
    include_directories: 'core',
    dependencies: loadable_dep,
)

subdir('onnx')

# The fakes find one another by DT_RPATH, which unlike DT_RUNPATH wins over LD_LIBRARY_PATH.
fake_link_args = is_windows ? dll_link_args : ['-Wl,--disable-new-dtags', '-Wl,-Bsymbolic']
fake_library = {
    'gnu_symbol_visibility': 'hidden',
    'include_directories': [fake_include, include_directories('.', 'core', 'cuda', 'nvsci')],
    'install': true,
}
if is_windows
    fake_library += {'name_prefix': ''}
endif
in_fake_dir = fake_library + {
    'install_dir': fake_dir,
    'install_rpath': '$ORIGIN',
    'link_args': fake_link_args,
}
major_one = is_windows ? {} : {'soversion': '1'}

core_lib = shared_library(
    'dlashim-fake',
    'core/call.c',
    'core/control.c',
    'core/dependency.c',
    'core/object.c',
    'core/registry.c',
    'core/say.c',
    'core/scheduler.c',
    'core/state.c',
    'core/summary.c',
    dependencies: options_dep,
    kwargs: in_fake_dir + major_one,
)

core_dep = declare_dependency(
    link_with: [
        static_library(
            'nvsci',
            'nvsci/list.c',
            'nvsci/objects.c',
            include_directories: fake_library['include_directories'],
            dependencies: options_dep,
            kwargs: internal,
        ),
        core_lib,
    ],
    dependencies: options_dep,
)

nvsci_libs = []
foreach name : ['buf', 'sync']
    nvsci_libs += shared_library(
        'nvsci' + name,
        'nvsci' / name + '_lists.c',
        'nvsci' / name + '_objects.c',
        dependencies: core_dep,
        kwargs: in_fake_dir + major_one,
    )
endforeach

nvcudla_lib = shared_library(
    'nvcudla',
    'dla/device.c',
    'dla/events.c',
    'dla/exports.c',
    'dla/libraries.c',
    'dla/memory.c',
    'dla/module.c',
    'dla/onnx_exit.c',
    'dla/source.c',
    'dla/source_files.c',
    'dla/source_onnx.c',
    'dla/staging.c',
    'dla/statistics.c',
    'dla/submit.c',
    'dla/task.c',
    dependencies: [core_dep, onnx_dep],
    kwargs: in_fake_dir,
)

subdir('cuda')

fake_libs = [core_lib, nvcudla_lib, nvsci_libs, cuda_lib, cudart_libs]
fake_control_dep = declare_dependency(
    link_with: [core_lib, nvsci_libs],
    include_directories: [public_include, fake_include],
)
fake_dep = declare_dependency(
    link_with: [cudart_libs[0], cuda_lib],
    include_directories: fake_cuda_include,
    dependencies: fake_control_dep,
)
