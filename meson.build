project(
    'dlashim',
    'c',
    version: '2.0.0',
    license: 'MIT',
    meson_version: '>= 0.61.0',
    default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
is_windows = host_machine.system() == 'windows'
platform = is_windows ? 'windows' : 'linux'
with_fakes = get_option('fakes')

add_project_arguments(
    is_windows ? ['-D__USE_MINGW_ANSI_STDIO=1', '-D_WIN32_WINNT=0x0a00'] : ['-D_GNU_SOURCE'],
    '-DDLS_HAS_BUILD_CONFIG',
    # The fakes are built with our NvSci headers, even on a board that has NVIDIA's.
    '-DDLASHIM_NVSCI_SUBSET',
    cc.get_supported_arguments(
        '-Wformat=2',
        '-Wmissing-prototypes',
        '-Wshadow',
        '-Wstrict-prototypes',
        '-Wundef',
        '-Wvla',
        '-Wno-dll-attribute-on-redeclaration',
        '-fno-semantic-interposition',
    ),
    language: 'c',
)

# Relative to the prefix. Nothing with a vendor's name goes on a default path.
shim_dir = get_option('libdir') / 'dlashim'
fake_dir = shim_dir / 'fake'
fake_cuda_dir = fake_dir / 'cuda'
header_dir = get_option('includedir') / 'dlashim'
if fs.is_absolute(get_option('libdir')) or fs.is_absolute(get_option('bindir'))
    error('libdir and bindir must lie inside the prefix, so that the installed tree can be moved')
endif
prefix_from_bindir = ''
foreach part : get_option('bindir').split('/')
    prefix_from_bindir += '../'
endforeach

subdir('src')
subdir('stubs')
subdir('recorder')
subdir('tools')
subdir('packaging')
if with_fakes and not is_windows
    subdir('python')
elif get_option('wheel')
    error('the wheel is for Linux, and holds the fakes')
endif

tests = get_option('tests')
if with_fakes and (tests.enabled() or (tests.auto() and not meson.is_subproject()))
    subdir('examples')
    subdir('tests')
    subdir('bench')
endif
