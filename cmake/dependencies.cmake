message(STATUS "If a library is not found, scripts/install-packages build installs or names it")
find_package(PkgConfig REQUIRED)
# For `omp simd`, and for the thread counts that OpenBLAS and the host set. The pool is our own.
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

# Debian installs OpenBLAS three ways. Only the OpenMP one is safe to call from our threads
# without starting a second pool, so it is linked by its path, whatever the system's default.
find_library(OPENBLAS_LIBRARY NAMES openblaso openblas PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(OPENBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
find_path(LAPACK_INCLUDE_DIR lapack.h PATH_SUFFIXES openblas REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
include_directories(SYSTEM ${OPENBLAS_INCLUDE_DIR} ${LAPACK_INCLUDE_DIR} ${FAST_FLOAT_INCLUDE_DIR}
                    ${XXHASH_INCLUDE_DIR})

set(steadfit_dependencies OpenMP::OpenMP_C PkgConfig::JANSSON PkgConfig::LIBARCHIVE PkgConfig::ZLIB
                          PkgConfig::UTF8PROC ${OPENBLAS_LIBRARY} ${CMAKE_DL_LIBS} m)
