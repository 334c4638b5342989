# Each test_*.c is one cmocka program; the other files are shared by all of them.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(FILTER support EXCLUDE REGEX "/test_[^/]*$")

add_library(test_support STATIC ${support} $<TARGET_OBJECTS:kernels_eight_lanes>)
target_link_libraries(test_support PUBLIC steadfit_static steadfit_internal PkgConfig::CMOCKA)

foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# This one changes the costs that the rest of the library sees.
target_link_options(test_policy PRIVATE LINKER:--wrap=sf_pass_cost,--wrap=sf_cholesky_cost)

add_test(NAME test_neighbours_bound COMMAND test_neighbours)
set_tests_properties(test_neighbours_bound PROPERTIES ENVIRONMENT OMP_PROC_BIND=true)
