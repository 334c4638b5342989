# What `cmake --install` gives: the program, its manual and completions, the header, both libraries,
# a CMake package and a pkg-config file. The tree can be moved, since its files name each other
# relatively.
include(CMakePackageConfigHelpers)

# The linker flags that a user of the static library needs, from our own list of dependencies.
function(flags_for_dependencies result)
  set(libraries)
  foreach(dependency ${steadfit_dependencies} stdc++)
    if(TARGET ${dependency})
      get_target_property(dependency ${dependency} INTERFACE_LINK_LIBRARIES)
    endif()
    list(APPEND libraries ${dependency})
  endforeach()

  set(flags)
  foreach(library ${libraries})
    get_filename_component(folder ${library} DIRECTORY)
    get_filename_component(name ${library} NAME_WE)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      list(APPEND flags -L${folder} -Wl,-rpath,${folder})
    endif()
    string(REGEX REPLACE "^lib" "" name ${name})
    list(APPEND flags -l${name})
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

flags_for_dependencies(private_flags)
foreach(flag ${private_flags})
  target_link_libraries(steadfit_static INTERFACE $<INSTALL_INTERFACE:${flag}>)
endforeach()

add_custom_command(OUTPUT steadfit.1 COMMAND steadfit --man > steadfit.1 DEPENDS steadfit)
add_custom_target(manual ALL DEPENDS steadfit.1)

install(TARGETS steadfit)
install(FILES ${PROJECT_BINARY_DIR}/steadfit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(place bash=bash-completion/completions/steadfit zsh=zsh/site-functions/_steadfit
              fish=fish/vendor_completions.d/steadfit.fish)
  string(REGEX MATCH "(.*)=(.*)/(.*)" place ${place})
  set(shell ${CMAKE_MATCH_1})
  install(FILES ${PROJECT_BINARY_DIR}/completion.${shell}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/${CMAKE_MATCH_2} RENAME ${CMAKE_MATCH_3})
  add_custom_command(OUTPUT completion.${shell} DEPENDS steadfit
                     COMMAND steadfit --completion ${shell} > completion.${shell})
  add_custom_target(completion_${shell} ALL DEPENDS completion.${shell})
endforeach()
install(FILES include/steadfit.h TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/steadfit)
set_target_properties(steadfit_shared PROPERTIES EXPORT_NAME steadfit)
set_target_properties(steadfit_static PROPERTIES EXPORT_NAME static)
install(TARGETS steadfit_shared steadfit_static EXPORT steadfit
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT steadfit NAMESPACE steadfit:: FILE steadfitConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(steadfitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/steadfitConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE prefix_from_pkgconfig)
list(JOIN private_flags " " private_flags)
configure_file(cmake/steadfit.pc.in steadfit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/steadfit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
