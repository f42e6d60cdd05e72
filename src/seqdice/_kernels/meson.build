fs = import('fs')

plain_kernels = [
  'cpu',
  'drawing',
  'graph',
  'groups',
  'paths',
  'rising',
  'spins',
  'text',
  'trellis',
  'word_moments',
  'words',
]
# Compiled once for each instruction level; __init__.py chooses among them at run time.
vector_kernels = [
  'algebra',
  'chain',
  'decode',
  'gram',
  'gth',
  'identity',
  'pairwise',
  'scoring',
  'sieve',
  'sorting',
  'tally',
]
headers = [
  'double_double.h',
  'double_double.pxd',
  'exponential.h',
  'lanes.h',
  'products.h',
  'sieve.h',
  'simd.h',
  'simd.pxd',
  'slots.pxd',
  'splitmix.pxd',
]

levels = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
  avx512 = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vbmi', '-mavx512vbmi2']
  levels += {'avx2': avx2, 'avx512': avx2 + avx512}
endif

cython_args = [
  '-I' + meson.current_source_dir(),
  '-Xboundscheck=' + get_option('boundscheck').to_string('True', 'False'),
  '-Xwraparound=False',
  '-Xcdivision=True',
  '-Xinitializedcheck=False',
]
# Floating-point kernels rely on rounding exactly as written.
c_args = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math']

# These would undo that, and linking with them makes the whole process flush tiny numbers to zero.
foreach flag : [
  '-Ofast',
  '-fassociative-math',
  '-ffast-math',
  '-ffinite-math-only',
  '-ffp-model=fast',
  '-freciprocal-math',
  '-funsafe-math-optimizations',
]
  if flag in get_option('c_args') + get_option('c_link_args')
    error('seqdice needs exact floating point. Take ' + flag + ' out of CFLAGS and LDFLAGS.')
  endif
endforeach

# Cython's memoryview support is compiled once, and not into every kernel.
cython = find_program(meson.get_compiler('cython').cmd_array()[0])
shared = custom_target(output: '_shared.c', command: [cython, '-3', '--generate-shared=@OUTPUT@'])
cython_args += '--shared=seqdice._kernels._shared'

modules = [['_shared', shared, []]]
foreach kernel : plain_kernels
  modules += [[kernel, kernel + '.pyx', []]]
endforeach
foreach kernel : vector_kernels
  foreach level, flags : levels
    name = kernel + '_' + level
    modules += [[name, fs.copyfile(kernel + '.pyx', name + '.pyx'), flags]]
  endforeach
endforeach

foreach module : modules
  py.extension_module(
    module[0],
    module[1],
    cython_args: cython_args,
    c_args: c_args + module[2],
    install: true,
    subdir: 'seqdice/_kernels',
  )
endforeach

kernel_build_files = ['_kernels/meson.build']
foreach kernel : plain_kernels + vector_kernels
  kernel_build_files += '_kernels' / kernel + '.pyx'
endforeach
foreach header : headers
  kernel_build_files += '_kernels' / header
endforeach
