project(
  'seqdice',
  'c',
  'cython',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

subdir('src/seqdice/_kernels')

install_subdir(
  'src/seqdice',
  install_dir: py.get_install_dir(),
  exclude_directories: '_kernels/include',
  exclude_files: kernel_build_files,
)
