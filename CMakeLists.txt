cmake_minimum_required(VERSION 4.4)
project(stoker VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Keeps training loops fed: a threaded data loader, tensors and a trainer")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Stoker needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}; set CXX to another")
endif()

option(STOKER_BUILD_CLI "Build the stoker command" ${PROJECT_IS_TOP_LEVEL})
option(STOKER_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(STOKER_BUILD_PYTHON "Build the Python package; it needs nanobind" OFF)
option(STOKER_INSTALL "Add the install rules and the .deb package" ${PROJECT_IS_TOP_LEVEL})
option(STOKER_WERROR "Treat warnings as errors" OFF)
set(STOKER_ARROW AUTO CACHE STRING "Build the module for CSV, JSON Lines, Parquet and Arrow: ON, OFF, or AUTO if Arrow is here")
set(STOKER_CUDA AUTO CACHE STRING "Build the CUDA module: ON, OFF, or AUTO if the toolkit is here")
set(STOKER_REMOTE AUTO CACHE STRING "Build the remote device: ON, OFF, or AUTO if Boost is here")
set(STOKER_MPI AUTO CACHE STRING "Build the module for training across processes: ON, OFF, or AUTO if Open MPI is here")
set(STOKER_SANITIZE "" CACHE STRING "Sanitizers, such as thread or address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

stoker_add_library(loader FOLDERS device tensor dataset dataloader)
target_link_libraries(stoker_loader
  PUBLIC Threads::Threads
  PRIVATE CURL::libcurl Eigen3::Eigen LibArchive::LibArchive OpenMP::OpenMP_CXX OpenSSL::Crypto
          SQLite3::SQLite3 TBB::tbb ZLIB::ZLIB nlohmann_json::nlohmann_json stoker_dnnl stoker_queue
          GIF::GIF JPEG::JPEG TIFF::TIFF PkgConfig::stoker_codecs ${CMAKE_DL_LIBS})
target_include_directories(stoker_loader SYSTEM
  PRIVATE ${STOKER_DLPACK_INCLUDE} ${STOKER_PROTOZERO_INCLUDE} ${STOKER_STB_INCLUDE} ${STOKER_XXHASH_INCLUDE})

# Their private names clash with their neighbours'.
set_source_files_properties(device/cpu/backend.cpp device/cpu/winograd.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

stoker_add_library(stoker FOLDERS train)
target_link_libraries(stoker_stoker PUBLIC stoker::loader
  PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_include_directories(stoker_stoker SYSTEM PRIVATE ${STOKER_PROTOZERO_INCLUDE})

include(cmake/Arrow.cmake)
include(cmake/Modules.cmake)
include(cmake/Cuda.cmake)

if(STOKER_BUILD_CLI OR STOKER_BUILD_TESTS)
  add_subdirectory(apps)
endif()
if(STOKER_BUILD_PYTHON)
  add_subdirectory(apps/python)
endif()
if(STOKER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STOKER_INSTALL)
  include(cmake/Install.cmake)
endif()
