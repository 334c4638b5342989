add_executable(network network.c)
target_link_libraries(network PRIVATE steadfit_static m)
