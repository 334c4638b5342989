# One libFuzzer program for each reader. `make fuzz` builds and runs them; other builds only
# list them, for the linter.
foreach(reader table libsvm model checkpoint cache arrow)
  add_executable(fuzz_${reader} ${reader}.c harness.c)
  target_link_libraries(fuzz_${reader} PRIVATE steadfit_static steadfit_internal)
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
endforeach()
