# A folder of their own, so that with cuda=real they shadow nothing of NVIDIA's.
in_cuda_dir = fake_library + {
    'install_dir': fake_cuda_dir,
    'install_rpath': '$ORIGIN:$ORIGIN/..',
}
subset_dep = declare_dependency(
    compile_args: '-DDLASHIM_CUDA_SUBSET',
    include_directories: fake_cuda_include,
    sources: header_tables,
    dependencies: core_dep,
)

exports = find_program('exports.py')
driver_headers = files('../include/cuda/cuda.h', 'other_abis.h')

cuda_public_sources = files(
    'array.c',
    'attributes.c',
    'capture.c',
    'context.c',
    'copy.c',
    'device.c',
    'entry_points.c',
    'event.c',
    'execution.c',
    'function.c',
    'graph.c',
    'host_function.c',
    'interop.c',
    'interpreter.c',
    'launch.c',
    'loading.c',
    'managed.c',
    'memory.c',
    'module.c',
    'order.c',
    'other_abis.c',
    'pointer.c',
    'pool.c',
    'properties.c',
    'registration.c',
    'sampling.c',
    'settings.c',
    'static_runtime.c',
    'stream.c',
    'texture.c',
    'transfer.c',
    'variable.c',
    platform / 'program.c',
)
cuda_public_sources += custom_target(
    input: ['driver_functions.txt', driver_headers],
    output: 'driver_exports.c',
    command: [exports, 'driver', '@OUTPUT@', '@INPUT@'],
)
cuda_lib = shared_library(
    is_windows ? 'nvcuda' : 'cuda',
    cuda_public_sources,
    'channel.c',
    c_args: '-DKERNELS_LIBRARY_NAME="@0@"'.format(fs.name(kernels_module.full_path())),
    dependencies: subset_dep,
    link_args: fake_link_args,
    kwargs: in_cuda_dir + major_one,
)

runtime_lib = static_library(
    'runtime',
    'runtime.c',
    'runtime_kernels.c',
    'runtime_memory.c',
    'runtime_streams.c',
    'runtime_textures.c',
    custom_target(
        input: [
            'runtime_functions.txt',
            driver_headers,
            '../include/cuda/cuda_profiler_api.h',
            '../include/cuda/cuda_runtime_api.h',
            'runtime.h',
        ],
        output: 'runtime_exports.c',
        command: [exports, 'runtime', '@OUTPUT@', '@INPUT@'],
    ),
    include_directories: fake_library['include_directories'],
    dependencies: subset_dep,
    kwargs: internal,
)

# The runtime under each of its names, newest first. -lcudart leads to the newest.
cudart_libs = []
foreach version : ['13', '12', '11.0']
    if is_windows
        name = 'cudart64_' + version.replace('.', '')
        linking = {'link_args': fake_link_args}
    else
        soname = 'libcudart.so.' + version
        node = configure_file(
            input: 'runtime.map.in',
            output: 'runtime-@0@.map'.format(version),
            configuration: {'soname': soname},
        )
        script = meson.current_build_dir() / 'runtime-@0@.map'.format(version)
        linking = {'link_args': fake_link_args + ['-Wl,--version-script=' + script]}
        if version == '13'
            name = 'cudart'
            linking += {'soversion': version}
        else
            # Spelled so, Meson makes no second libcudart.so.
            name = 'cudart.so' + (version == '12' ? '' : '.11')
            linking += {'name_suffix': version.split('.')[-1]}
        endif
    endif
    cudart_libs += shared_library(
        name,
        'runtime_release.c',
        objects: runtime_lib.extract_all_objects(recursive: false),
        c_args: '-DDLF_RUNTIME_RELEASE=' + version.split('.')[0],
        dependencies: subset_dep,
        link_with: cuda_lib,
        kwargs: in_cuda_dir + linking,
    )
endforeach

if not is_windows
    configure_file(
        input: 'libcudart_static.a.in',
        output: 'libcudart_static.a',
        copy: true,
        install_dir: fake_cuda_dir,
    )
endif
