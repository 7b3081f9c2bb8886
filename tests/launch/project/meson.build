project('probe', 'c')
mpi = dependency('mpi', language: 'c', method: 'config-tool')
executable('rank', '../rank.c', include_directories: '../../programs', dependencies: mpi)
