# The same sources, once for each instruction set. src/kernels/kernels.c chooses at run time.
file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/isa/*.c)

# Vector exp and log come from glibc on x86-64, and from SLEEF on arm64.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(is_x86 ON)
  find_library(VECTOR_MATH_LIBRARY mvec)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  find_library(VECTOR_MATH_LIBRARY sleef)
endif()
if(VECTOR_MATH_LIBRARY)
  list(APPEND steadfit_dependencies ${VECTOR_MATH_LIBRARY})
endif()

function(add_kernel_set name lanes)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_link_libraries(kernels_${name} PRIVATE steadfit_internal)
  target_compile_definitions(kernels_${name} PRIVATE SF_LANES=${lanes} SF_SET=sf_kernels_${name}
                             SF_SET_NAME="${name}" $<$<BOOL:${VECTOR_MATH_LIBRARY}>:SF_VECTOR_MATH>)
  # Vectors are spelt out; the compiler's own attempts on the sparse loops are slower.
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast -Wno-psabi -fno-tree-slp-vectorize
                         $<$<C_COMPILER_ID:GNU>:-fno-tree-vectorize> ${ARGN})
endfunction()

add_kernel_set(portable 2)
list(APPEND library_objects $<TARGET_OBJECTS:kernels_portable>)

if(is_x86)
  add_kernel_set(avx2 4 -mavx2 -mfma)
  add_kernel_set(avx512 8 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl)
  list(APPEND library_objects $<TARGET_OBJECTS:kernels_avx2> $<TARGET_OBJECTS:kernels_avx512>)
  target_compile_definitions(steadfit_objects PRIVATE SF_X86_KERNELS)
endif()

# AVX-512's eight lanes in plain instructions, so that any CPU can test their loops.
if(STEADFIT_TESTS)
  add_kernel_set(eight_lanes 8 -O1)
  # Its lines are the portable set's, so the linter need not read them again.
  set_target_properties(kernels_eight_lanes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
