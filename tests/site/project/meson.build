project('ring', 'c', 'cpp')

executable('ring', 'ring.c', dependencies: dependency('mpi', language: 'c'))

ring_cpp = configure_file(input: 'ring.c', output: 'ring.cpp', copy: true)
executable('ring++', ring_cpp, dependencies: dependency('mpi', language: 'cpp'))
