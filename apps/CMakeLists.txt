find_package(cxxopts REQUIRED)

# For `stoker devices --check`, and for the tests.
file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(conformance STATIC ${sources})
stoker_configure(conformance)
set_source_files_properties(conformance/table.cpp PROPERTIES COMPILE_OPTIONS -O1)  # For the build's sake.
target_include_directories(conformance INTERFACE .)
target_link_libraries(conformance PUBLIC stoker::stoker)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(stoker_cli ${sources})
stoker_configure(stoker_cli)
target_compile_definitions(stoker_cli PRIVATE STOKER_VERSION="${PROJECT_VERSION}" CXXOPTS_NO_REGEX)
target_link_libraries(stoker_cli PRIVATE
  stoker::stoker conformance cxxopts::cxxopts nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
if(TARGET stoker_arrow)
  add_dependencies(stoker_cli stoker_arrow)
endif()
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(stoker_cli PROPERTIES
  OUTPUT_NAME stoker INSTALL_RPATH "$ORIGIN;$ORIGIN/${to_libraries}")

function(stoker_add_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  stoker_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

if(STOKER_BUILD_TESTS)
  stoker_add_program(examples/custom_trainer.cpp stoker::stoker)
  stoker_add_program(examples/fine_tune.cpp stoker::stoker)
  stoker_add_program(examples/resumable_trainer.cpp stoker::stoker)
  stoker_add_program(examples/two_devices.cpp stoker::loader)
  stoker_add_program(bench/custom_dataset.cpp stoker::loader)
  stoker_add_program(bench/peak_rate.cpp stoker::loader)
  stoker_add_program(bench/loader_costs.cpp stoker::loader)
  stoker_add_program(bench/remote_upload.cpp stoker::loader)
  if(TARGET stoker_cuda)
    stoker_add_program(bench/feeding.cpp stoker::loader CUDA::cudart_static)
  endif()
endif()
