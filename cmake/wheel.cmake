# The toolchain of `make wheel`: conda-forge's, in the folder that STEADFIT_TOOLCHAIN names.
set(toolchain $ENV{STEADFIT_TOOLCHAIN})
set(CMAKE_C_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${toolchain}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_PREFIX_PATH ${toolchain})
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)

# One copy of the library serves the program and the extension.
set(STEADFIT_LINKAGE shared CACHE STRING "")

# An archive gives only what is called: that leaves out most of LAPACK, and the XML and ICU of
# libarchive's other formats. The C++ library of glibc 2.28's time cannot print a double.
set(OPENBLAS_LIBRARY ${toolchain}/lib/libopenblas.a CACHE FILEPATH "")
set(pkgcfg_lib_LIBARCHIVE_archive ${toolchain}/lib/libarchive.a CACHE FILEPATH "")
set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libgfortran.a -llzma -lzstd -lbz2 -liconv" CACHE STRING "")
set(flags "-static-libstdc++ -Wl,--as-needed,--gc-sections,-rpath-link,${toolchain}/lib")
set(CMAKE_EXE_LINKER_FLAGS_INIT ${flags})
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${flags})
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${flags},-z,defs")
