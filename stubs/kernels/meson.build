# Fusing would change results, and rows hold floats and integers by turns.
kernels_args = ['-ffp-contract=off', '-fno-strict-aliasing']

# Either would keep loops scalar.
kernels_args += ['-fno-math-errno', '-fno-trapping-math']

# Clang would warn of each loop that it leaves scalar. A test checks those that matter.
kernels_args += cc.get_supported_arguments('-Wno-pass-failed')

# The names of the libraries that are loaded on demand.
if is_windows
    kernels_libraries = {
        'LZ4': '"liblz4.dll", "lz4.dll"',
        'ZSTD': '"libzstd.dll", "zstd.dll"',
        'CXX': '"libstdc++-6.dll"',
    }
else
    kernels_libraries = {
        'LZ4': '"liblz4.so.1"',
        'ZSTD': '"libzstd.so.1"',
        'CXX': '"libstdc++.so.6"',
    }
endif
kernels_config = configuration_data()
foreach library, names : kernels_libraries
    kernels_config.set(library + '_NAMES', names)
endforeach

# The interpreter is many small functions. Unaligned, its speed moves by 3% with unrelated changes.
kernels_args += cc.get_supported_arguments('-falign-functions=64')

# The vector code is built once for each instruction set.
vector_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
    avx2_args = ['-mavx2', '-mfma', '-mbmi', '-mbmi2']
    # On Windows GCC does not align the stack for AVX, and yet moves vectors as if it did.
    if is_windows and cc.get_id() == 'gcc'
        avx2_args += '-Wa,-muse-unaligned-vector-move'
    endif
    if cc.has_multi_arguments(avx2_args)
        vector_sets += {'avx2': avx2_args}
    endif
endif

kernels_are_vectorised = (
    get_option('optimization') in ['2', '3']
    and get_option('b_sanitize') == 'none'
    and not get_option('b_coverage')
)
kernels_config.set('KERNELS_WITH_AVX2', 'avx2' in vector_sets)
kernels_config.set('KERNELS_VECTORISED', kernels_are_vectorised)
configure_file(output: 'kernels_config.h', configuration: kernels_config)

kernels_vector_libs = {}
kernels_vector_objects = []
foreach set, args : vector_sets
    library = static_library(
        'kernels-' + set,
        'rows.c',
        'transfer.c',
        c_args: kernels_args + args + ['-DVECTOR_SET=' + set],
        override_options: kernels_are_vectorised ? ['optimization=3'] : [],
        dependencies: base_dep,
        kwargs: internal,
    )
    kernels_vector_libs += {set: library}
    kernels_vector_objects += library.extract_all_objects(recursive: false)
endforeach

kernels_deps = [base_dep, cc.find_library('m', required: false)]
kernels_lib = static_library(
    'kernels',
    'addresses.c',
    'arena.c',
    'barriers.c',
    'checks.c',
    'collectives.c',
    'container.c',
    'cubin.c',
    'decode.c',
    'decode_compare.c',
    'decode_control.c',
    'decode_convert.c',
    'decode_float.c',
    'decode_integer.c',
    'decode_memory.c',
    'decode_textures.c',
    'effects.c',
    'emit.c',
    'findings.c',
    'footprints.c',
    'frames.c',
    'index.c',
    'initializer.c',
    'launch.c',
    'layout.c',
    'lexer.c',
    'libraries.c',
    'link.c',
    'modifiers.c',
    'module.c',
    'operands.c',
    'order.c',
    'quick.c',
    'races.c',
    'result.c',
    'scalar_float.c',
    'scalar_integer.c',
    'signature.c',
    'softfloat.c',
    'specials.c',
    'system_calls.c',
    'taint.c',
    'textures.c',
    'warp.c',
    objects: kernels_vector_objects,
    c_args: kernels_args,
    dependencies: kernels_deps,
    kwargs: internal,
)

kernels_module = shared_library(
    'dlashim-kernels',
    link_whole: kernels_lib,
    name_prefix: is_windows ? '' : 'lib',
    link_args: is_windows ? dll_link_args : [],
    dependencies: kernels_deps,
    install: true,
    install_dir: fake_dir,
)

# For tests and benchmarks, which call dlashim_kernels_module() without loading anything. A host
# only needs "kernels/kernels.h".
kernels_static_dep = declare_dependency(
    link_with: kernels_lib,
    include_directories: '..',
    dependencies: kernels_deps,
)
