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

cuda_public_sources = files(
    'capture.c',
    'context.c',
    'copy.c',
    'device.c',
    'event.c',
    'interop.c',
    'memory.c',
    'stream.c',
    'versions.c',
)
cuda_lib = shared_library(
    is_windows ? 'nvcuda' : 'cuda',
    cuda_public_sources,
    'channel.c',
    dependencies: subset_dep,
    link_args: fake_link_args,
    kwargs: in_cuda_dir + major_one,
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
        'kernel.c',
        'runtime.c',
        c_args: '-DDLF_RUNTIME_VERSION=@0@000'.format(version.split('.')[0]),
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
