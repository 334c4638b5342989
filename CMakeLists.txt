cmake_minimum_required(VERSION 3.20)
file(STRINGS include/steadfit.h version_line REGEX "define STEADFIT_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(steadfit VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Regularised linear models, and how far to trust them")
include(GNUInstallDirs)

option(STEADFIT_TESTS "Build the unit tests" ON)
option(STEADFIT_PYTHON "Build the Python extension" OFF)
option(STEADFIT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(STEADFIT_FUZZ "Build the fuzzers; needs Clang" OFF)
set(STEADFIT_LINKAGE static CACHE STRING "The library of the program and the extension, or shared")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Installed files keep the path to the OpenMP build of OpenBLAS, which is not the system's default.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
add_compile_definitions(_GNU_SOURCE)
# The two maths flags let loops with sqrt or a comparison vectorise; they change no result.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -fno-math-errno
                    -fno-trapping-math)
if(APPLE)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-include${PROJECT_SOURCE_DIR}/src/platform/darwin.h>)
endif()
if(STEADFIT_SANITIZE)
  add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(SF_SANITIZED)
  add_link_options(-fsanitize=address,undefined)
endif()
if(STEADFIT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(cmake/dependencies.cmake)

add_library(steadfit_internal INTERFACE)
target_include_directories(steadfit_internal INTERFACE include src)
target_link_libraries(steadfit_internal INTERFACE ${steadfit_dependencies})

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "src/kernels/isa/")
add_library(steadfit_objects OBJECT ${library_sources})
target_link_libraries(steadfit_objects PRIVATE steadfit_internal)
set(library_objects $<TARGET_OBJECTS:steadfit_objects>)
include(cmake/kernels.cmake OPTIONAL)
include(cmake/page.cmake)

foreach(kind shared static)
  string(TOUPPER ${kind} library_type)
  add_library(steadfit_${kind} ${library_type} ${library_objects})
  target_include_directories(steadfit_${kind} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  foreach(dependency ${steadfit_dependencies})
    target_link_libraries(steadfit_${kind} PRIVATE $<BUILD_INTERFACE:${dependency}>)
  endforeach()
  set_target_properties(steadfit_${kind} PROPERTIES OUTPUT_NAME steadfit)
endforeach()
set_target_properties(steadfit_shared PROPERTIES VERSION ${PROJECT_VERSION}
                                                 SOVERSION ${PROJECT_VERSION_MAJOR})
# Workers outlive a call, so their code must not be unloaded.
if(NOT APPLE)
  target_link_options(steadfit_shared PRIVATE LINKER:-z,nodelete
                      LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS cli/*.c cli/*.cpp)
if(APPLE) # which does not enforce the limits that this file checks
  list(FILTER program_sources EXCLUDE REGEX "cli/limits.c")
endif()
add_executable(steadfit ${program_sources})
target_include_directories(steadfit PRIVATE cli)
target_link_libraries(steadfit PRIVATE steadfit_${STEADFIT_LINKAGE} PkgConfig::JANSSON Threads::Threads m)

# To make room for the installed path, CMake would end the built one in an empty entry, which has
# the loader search the current folder for libraries.
set_target_properties(steadfit steadfit_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)

include(cmake/mpi.cmake)

if(SKBUILD)
  install(TARGETS steadfit DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  include(cmake/install.cmake)
  add_subdirectory(examples)
endif()

if(STEADFIT_PYTHON)
  add_subdirectory(python)
endif()

if(STEADFIT_FUZZ OR STEADFIT_TESTS)
  add_subdirectory(fuzz EXCLUDE_FROM_ALL)
endif()

if(STEADFIT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
