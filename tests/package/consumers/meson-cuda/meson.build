# A project written for a Jetson, which knows nothing of dlashim.
project('consumer', 'c')

cc = meson.get_compiler('c')
cuda = [dependency('cuda'), cc.find_library('cudla')]
nvsci = [cc.find_library('nvscibuf'), cc.find_library('nvscisync')]

executable('hybrid', 'hybrid.c', dependencies: cuda)
executable('standalone', 'standalone.c', dependencies: [cuda, nvsci])
if add_languages('cuda', required: false, native: false)
    executable('pipeline', 'pipeline.c', 'kernel.cu', dependencies: cuda)
endif
