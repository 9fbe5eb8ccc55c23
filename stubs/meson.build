stubs_include = include_directories('.')
internal = {'gnu_symbol_visibility': 'hidden', 'pic': true}

# The readers of files are no fakes, and the command needs them in any build.
subdir('formats')
if not with_fakes
    subdir_done()
endif

fake_include = include_directories('include')
fake_cuda_include = include_directories('include/cuda')
nvsci_headers = files(
    'include/nvscibuf.h',
    'include/nvscierror.h',
    'include/nvsciipc.h',
    'include/nvscisync.h',
)
cuda_headers = files(
    'include/cuda/cuda.h',
    'include/cuda/cuda_fp16.h',
    'include/cuda/cuda_profiler_api.h',
    'include/cuda/cuda_runtime.h',
    'include/cuda/cuda_runtime_api.h',
    'include/cuda/dlashim_cuda_subset.h',
)
install_headers('include/dlashim/fake.h', install_dir: header_dir)
install_headers(nvsci_headers, install_dir: header_dir / 'fake')
install_headers(cuda_headers, install_dir: header_dir / 'fake/cuda')

header_tables = custom_target(
    input: cudla_headers + nvsci_headers + cuda_headers,
    output: 'header_tables.h',
    command: [find_program('core/header_tables.py'), '@OUTPUT@', '@INPUT@'],
)

options_dep = declare_dependency(
    link_with: static_library(
        'options',
        'core/allow.c',
        'core/fault_names.c',
        'core/frames.c',
        'core/options.c',
        'core/pattern.c',
        header_tables,
        dependencies: loadable_dep,
        kwargs: internal,
    ),
    dependencies: loadable_dep,
)

# These list their sources. The libraries are made here, so that they share a folder in a build tree.
subdir('core')
subdir('races')
subdir('cpu')
subdir('nvsci')
subdir('outputs')
subdir('dla')

# The fakes find one another by DT_RPATH, which unlike DT_RUNPATH wins over LD_LIBRARY_PATH.
fake_link_args = is_windows ? dll_link_args : ['-Wl,--disable-new-dtags', '-Wl,-Bsymbolic']
fake_library = {
    'gnu_symbol_visibility': 'hidden',
    'include_directories': [fake_include, stubs_include],
    'install': true,
}
if is_windows
    fake_library += {'name_prefix': '', 'sources': dll_sources}
endif
in_fake_dir = fake_library + {
    'install_dir': fake_dir,
    'install_rpath': '$ORIGIN',
    'link_args': fake_link_args,
}
major_one = is_windows ? {} : {'soversion': '1'}

core_lib = shared_library(
    'dlashim-fake',
    core_sources,
    dependencies: options_dep,
    kwargs: in_fake_dir + major_one,
)

# A sanitizer calls the wrappers before it is ready itself, so they are never built with one.
wrappers_libs = []
if not is_windows
    wrappers_libs += shared_library(
        'dlashim-cpu',
        wrapper_sources,
        c_args: '-fno-builtin',
        override_options: ['optimization=2', 'b_sanitize=none'],
        link_with: core_lib,
        dependencies: base_dep,
        kwargs: in_fake_dir + major_one,
    )
endif

core_dep = declare_dependency(
    link_with: [
        static_library(
            'nvsci',
            nvsci_shared_sources,
            include_directories: fake_library['include_directories'],
            dependencies: options_dep,
            kwargs: internal,
        ),
        core_lib,
    ],
    dependencies: options_dep,
)

nvsci_libs = []
foreach name : ['buf', 'sync', 'common']
    nvsci_libs += shared_library(
        'nvsci' + name,
        nvsci_sources[name],
        dependencies: core_dep,
        kwargs: in_fake_dir + major_one,
    )
endforeach

nvcudla_lib = shared_library(
    'nvcudla',
    dla_sources,
    outputs_sources,
    dependencies: [core_dep, onnx_dep],
    kwargs: in_fake_dir,
)

subdir('kernels')
subdir('cuda')

fake_libs = [core_lib, wrappers_libs, nvcudla_lib, nvsci_libs, cuda_lib, cudart_libs, kernels_module]
fake_control_dep = declare_dependency(
    link_with: [core_lib, nvsci_libs],
    include_directories: [public_include, fake_include],
)
fake_dep = declare_dependency(
    link_with: [cudart_libs[0], cuda_lib],
    include_directories: fake_cuda_include,
    dependencies: fake_control_dep,
)
