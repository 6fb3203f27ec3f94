# The CUDA back end is a module that the loader opens on first use, so nothing else needs CUDA.
if(NOT STOKER_CUDA)
  return()
endif()

find_package(CUDAToolkit 13 QUIET)
find_path(STOKER_CUDNN_INCLUDE cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(STOKER_CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/../lib64)
if(NOT CUDAToolkit_FOUND OR NOT STOKER_CUDNN_INCLUDE OR NOT STOKER_CUDNN_LIBRARY)
  stoker_leave_out(STOKER_CUDA "No CUDA module: it needs the CUDA Toolkit 13 and cuDNN 9")
  return()
endif()

set(STOKER_HAS_CUDA_TOOLKIT ON)
if(STOKER_SANITIZE)
  return()  # The sanitizers see this code in the tests' simulator.
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
# nvcc 13.0 stops at GCC 15 and C++20, so the .cu files and the headers that they include do too.
if(NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES g++-15 g++-14 g++-13 g++-12)
endif()
if(NOT DEFINED ENV{CUDAHOSTCXX} AND NOT CMAKE_CUDA_HOST_COMPILER)
  stoker_leave_out(STOKER_CUDA "No CUDA module: nvcc needs one of g++-12 to g++-15, or CUDAHOSTCXX set")
  return()
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)

file(GLOB sources CONFIGURE_DEPENDS device/cuda/*.cpp device/cuda/*.cu)
add_library(stoker_cuda MODULE ${sources})
stoker_configure(stoker_cuda)
target_compile_options(stoker_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")
target_include_directories(stoker_cuda SYSTEM PRIVATE ${STOKER_CUDNN_INCLUDE} ${STOKER_DLPACK_INCLUDE})
target_link_libraries(stoker_cuda PRIVATE
  stoker::loader CUDA::cudart_static CUDA::cublasLt ${STOKER_CUDNN_LIBRARY})
target_link_options(stoker_cuda PRIVATE LINKER:--no-undefined)
set_target_properties(stoker_cuda PROPERTIES
  UNITY_BUILD OFF
  CUDA_STANDARD 20
  CUDA_EXTENSIONS OFF
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden)

find_path(STOKER_NCCL_INCLUDE nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(STOKER_NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_BIN_DIR}/../lib64)
if(STOKER_NCCL_INCLUDE AND STOKER_NCCL_LIBRARY)
  stoker_add_module(nccl train/nccl stoker::stoker CUDA::cudart_static ${STOKER_NCCL_LIBRARY})
  target_sources(stoker_nccl PRIVATE device/cuda/runtime.cpp)
  target_include_directories(stoker_nccl SYSTEM PRIVATE ${STOKER_NCCL_INCLUDE})
else()
  message(STATUS "No NCCL: GPUs sum their gradients by way of the host")
endif()
