find_package(doctest REQUIRED)

add_library(test_support OBJECT support/main.cpp support/support.cpp support/spy_backend.cpp)
stoker_configure(test_support)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(test_support PUBLIC stoker::loader doctest::doctest)

# One program for each folder. All but the trainer's link the loader alone.
function(stoker_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  stoker_configure(${folder}_tests)
  target_compile_options(${folder}_tests PRIVATE -O1)  # Quicker to build than to run.
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

stoker_add_tests(conformance stoker::stoker)
