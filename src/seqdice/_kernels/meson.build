fs = import('fs')

plain_kernels = [
  'cpu',
  'chains/graph',
  'chains/paths',
  'counts/merging',
  'counts/words',
  'dice/log_gamma_ratios',
  'gibbs/spins',
  'hidden/trellis',
  'io/bam',
  'io/mates',
  'io/stretches',
  'io/text',
  'linear/fingerprints',
  'markov/random_sequences',
  'markov/word_moments',
  'motifs/masking',
  'motifs/offsets',
  'motifs/seeding',
  'motifs/tilting',
]
# Compiled once for each instruction level; __init__.py chooses among them at run time.
vector_kernels = [
  'chains/chain',
  'chains/gth',
  'counts/byte_counters',
  'counts/lookup',
  'counts/packing',
  'counts/sharing',
  'counts/shelving',
  'counts/sorting',
  'counts/super_kmers',
  'gibbs/pairwise',
  'hidden/pieces',
  'io/decode',
  'io/plain_rows',
  'linear/algebra',
  'linear/gram',
  'markov/scoring',
  'motifs/best_sites',
  'motifs/hidden_sites',
  'motifs/identity',
  'motifs/sieve',
  'motifs/tails',
]

levels = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
  avx512 = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vbmi', '-mavx512vbmi2']
  levels += {'avx2': avx2, 'avx512': avx2 + avx512}
endif

cython_args = [
  '-I' + meson.current_source_dir() / 'include',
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

# Each has its path, its source and its compiler flags.
modules = [['_shared', shared, []]]
foreach kernel : plain_kernels
  modules += [[kernel, kernel + '.pyx', []]]
endforeach
foreach kernel : vector_kernels
  foreach level, flags : levels
    path = kernel + '_' + level
    modules += [[path, fs.copyfile(kernel + '.pyx', fs.name(path) + '.pyx'), flags]]
  endforeach
endforeach

foreach module : modules
  py.extension_module(
    fs.name(module[0]),
    module[1],
    cython_args: cython_args,
    c_args: c_args + module[2],
    include_directories: 'include',
    install: true,
    subdir: fs.parent('seqdice/_kernels' / module[0]),
  )
endforeach

kernel_build_files = ['_kernels/meson.build']
foreach kernel : plain_kernels + vector_kernels
  kernel_build_files += '_kernels' / kernel + '.pyx'
endforeach
