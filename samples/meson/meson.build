# Builds ../saxpy with Meson, which finds fatrt through pkg-config.
#   meson setup out samples/meson && meson compile -C out && out/saxpy
project('saxpy', 'c', meson_version: '>=0.58')

fatrt = dependency('fatrt')
# pkg-config puts a backslash before a space.
fatrt_program = find_program(fatrt.get_variable(pkgconfig: 'fatrt').replace('\\ ', ' '))

# Host kernels need the headers, but not the library.
host_kernels = shared_module('saxpy_host', '../saxpy/saxpy_host.c',
  dependencies: fatrt.partial_dependency(compile_args: true, includes: true))

embedded = custom_target('saxpy_module',
  input: ['../saxpy/saxpy.ptx', '../saxpy/saxpy.hipfb', host_kernels],
  output: ['saxpy.c', 'saxpy.h'],
  command: [fatrt_program, 'embed', '--name', 'saxpy', '-o', '@OUTPUT0@', '@INPUT@'])

executable('saxpy', '../saxpy/main.c', embedded, dependencies: fatrt)
