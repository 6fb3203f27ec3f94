find_package(doctest REQUIRED)

pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

add_library(test_support OBJECT support/main.cpp support/support.cpp support/spy_backend.cpp)
stoker_configure(test_support)
target_include_directories(test_support PUBLIC . ../apps)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(test_support PUBLIC stoker::loader doctest::doctest)

# One program for each folder. Those that need no trainer link the loader alone.
function(stoker_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  stoker_configure(${folder}_tests)
  target_compile_options(${folder}_tests PRIVATE -O1)  # Quicker to build than to run.
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests)
  set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
endfunction()

stoker_add_tests(device OpenMP::OpenMP_CXX)
stoker_add_tests(tensor Eigen3::Eigen)
target_include_directories(tensor_tests SYSTEM PRIVATE ${STOKER_DLPACK_INCLUDE})
stoker_add_tests(dataset PkgConfig::httplib JPEG::JPEG LibArchive::LibArchive ZLIB::ZLIB)
stoker_add_tests(dataloader)
stoker_add_tests(train stoker::stoker)
stoker_add_tests(conformance conformance)
add_test(NAME custom_trainer COMMAND custom_trainer)
add_test(NAME two_devices COMMAND two_devices)

# scripts/fuzz links and runs these.
add_library(fuzz_targets OBJECT fuzz/server.cpp fuzz/targets.cpp)
stoker_configure(fuzz_targets)
target_link_libraries(fuzz_targets PRIVATE test_support)
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD OFF)

# The kernels that a CPU without AVX-512 gets.
add_test(NAME conformance_avx2 COMMAND conformance_tests)
set_tests_properties(conformance_avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)

if(STOKER_HAS_CUDA_TOOLKIT)
  add_subdirectory(simulator)
  foreach(folder conformance tensor dataloader train)
    set(command ${folder}_tests $<$<STREQUAL:${folder},dataloader>:--test-suite=device>)
    add_test(NAME ${folder}_simulated COMMAND ${command})
    set_tests_properties(${folder}_simulated PROPERTIES TIMEOUT 1200
      ENVIRONMENT "STOKER_TEST_DEVICE=cuda:1;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/simulator")
    if(TARGET stoker_cuda)
      # It reports itself skipped where there is no GPU.
      add_test(NAME ${folder}_cuda COMMAND ${command})
      set_tests_properties(${folder}_cuda PROPERTIES
        ENVIRONMENT STOKER_TEST_DEVICE=cuda SKIP_RETURN_CODE 77 TIMEOUT 600)
    endif()
  endforeach()
endif()

if(TARGET stoker_nccl)
  add_executable(nccl_tests nccl/nccl_test.cpp)
  stoker_configure(nccl_tests)
  target_include_directories(nccl_tests PRIVATE .)
  target_link_libraries(nccl_tests PRIVATE stoker::stoker)
  add_test(NAME nccl COMMAND nccl_tests)
  set_tests_properties(nccl PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()
