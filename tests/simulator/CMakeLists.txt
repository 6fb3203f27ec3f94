# The CUDA module's own sources, kernels included, built for the host against a simulated runtime.
# With LD_LIBRARY_PATH=build/simulator, any of Stoker's programs finds two simulated GPUs.
set(folder ${PROJECT_BINARY_DIR}/simulator)
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/device/cuda/*.cu)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/device/cuda/*.cpp)
set_source_files_properties(${kernels} PROPERTIES
  LANGUAGE CXX
  COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/device_code.h;-Wno-unknown-pragmas;-Wno-shadow;-Wno-maybe-uninitialized")

add_library(simulated_cuda MODULE
  ${kernels} ${sources} cublas.cpp cudnn.cpp memory.cpp queues.cpp threads.cpp)
add_library(simulated_driver MODULE driver.cpp)
foreach(target simulated_cuda simulated_driver)
  stoker_configure(${target})
  target_include_directories(${target} SYSTEM PRIVATE
    . ${CUDAToolkit_INCLUDE_DIRS} ${STOKER_CUDNN_INCLUDE} ${STOKER_DLPACK_INCLUDE})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD OFF)
endforeach()
# Kernels move several elements as one, which nvcc allows.
target_compile_options(simulated_cuda PRIVATE -O2 -fno-strict-aliasing)
target_link_libraries(simulated_cuda PRIVATE stoker::loader Eigen3::Eigen)
target_link_options(simulated_cuda PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME stoker_cuda)
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)

# The loader looks for its modules beside the path that it was loaded by.
add_custom_command(TARGET simulated_cuda POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_SONAME_FILE:stoker_loader>
          ${folder}/$<TARGET_SONAME_FILE_NAME:stoker_loader>)
add_dependencies(simulated_cuda simulated_driver)
if(TARGET stoker_remote)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ../libstoker_remote.so ${folder}/libstoker_remote.so SYMBOLIC)
endif()
