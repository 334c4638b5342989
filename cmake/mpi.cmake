# The module that the program loads under mpirun. It is built where MPI is found. The program looks
# for it beside itself, and then where it is installed.
set(module_folder ${CMAKE_INSTALL_LIBDIR}/steadfit)
file(RELATIVE_PATH module_from_program ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/steadfit)
set_source_files_properties(cli/cluster.c PROPERTIES COMPILE_DEFINITIONS
                            MODULE_FOLDER="${module_from_program}")
target_include_directories(steadfit PRIVATE mpi)
target_link_libraries(steadfit PRIVATE ${CMAKE_DL_LIBS})

option(STEADFIT_MPI "Build the module for mpirun, if MPI is found" ON)
if(STEADFIT_MPI AND NOT SKBUILD)
  find_package(MPI COMPONENTS C)
endif()
if(STEADFIT_MPI AND MPI_C_FOUND)
  add_library(steadfit_mpi MODULE mpi/module.c)
  target_include_directories(steadfit_mpi PRIVATE include)
  target_link_libraries(steadfit_mpi PRIVATE MPI::MPI_C)
  set_target_properties(steadfit_mpi PROPERTIES PREFIX "" OUTPUT_NAME steadfit-mpi
                                                BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(steadfit steadfit_mpi)
  install(TARGETS steadfit_mpi LIBRARY DESTINATION ${module_folder})
endif()
