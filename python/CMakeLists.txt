# The extension, and beside it links to the package's modules, so that build/python can be imported.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(steadfit_python MODULE ${native_sources})
target_include_directories(steadfit_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(steadfit_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(steadfit_python PRIVATE steadfit_${STEADFIT_LINKAGE})
if(APPLE)
  target_link_options(steadfit_python PRIVATE LINKER:-undefined,dynamic_lookup)
else()
  target_link_options(steadfit_python PRIVATE LINKER:--exclude-libs,ALL)
endif()
set_target_properties(
  steadfit_python
  PROPERTIES OUTPUT_NAME _native
             PREFIX ""
             SUFFIX .abi3.so
             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/steadfit
             BUILD_WITH_INSTALL_RPATH ON
             INSTALL_RPATH_USE_LINK_PATH ON)

file(GLOB modules CONFIGURE_DEPENDS steadfit/*.py steadfit/*.pyi steadfit/py.typed)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/steadfit)
foreach(module ${modules})
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${CMAKE_CURRENT_BINARY_DIR}/steadfit/${name} SYMBOLIC)
endforeach()

install(TARGETS steadfit_python LIBRARY DESTINATION steadfit COMPONENT python EXCLUDE_FROM_ALL)
