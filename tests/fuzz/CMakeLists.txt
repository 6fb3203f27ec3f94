# A project of its own, for scripts/fuzz: Clang compiles the parsers and the server, and the rest is the usual build's.
cmake_minimum_required(VERSION 4.4)
project(stoker_fuzz LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/Dependencies.cmake)
add_executable(fuzz targets.cpp)
foreach(folder arrow formats storage tables)
  file(GLOB sources CONFIGURE_DEPENDS ${root}/dataset/${folder}/*.cpp)
  target_sources(fuzz PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_sources(fuzz PRIVATE ${root}/dataset/archive_reader.cpp ${root}/dataset/open.cpp ${root}/dataset/text.cpp)
target_link_libraries(fuzz PRIVATE CURL::libcurl LibArchive::LibArchive
  SQLite3::SQLite3 PkgConfig::stoker_codecs ZLIB::ZLIB stoker_queue)

file(GLOB kernels CONFIGURE_DEPENDS ${root}/device/cpu/*.cpp)
add_executable(fuzz_server server.cpp ../support/spy_backend.cpp ${kernels} ${root}/device/layout.cpp)
foreach(name client_memory contracts protocol session)
  target_sources(fuzz_server PRIVATE ${root}/device/remote/${name}.cpp)
endforeach()
list(FILTER kernels EXCLUDE REGEX "(backend|winograd).cpp")
set_source_files_properties(${kernels} PROPERTIES UNITY_GROUP kernels)
target_include_directories(fuzz_server PRIVATE .. ${root}/apps)
target_link_libraries(fuzz_server PRIVATE ${root}/build/apps/libconformance.a ${root}/build/libstoker.so
  Eigen3::Eigen OpenMP::OpenMP_CXX TBB::tbb stoker_dnnl)

set(sanitizers -fsanitize=address,undefined,fuzzer -fno-sanitize-recover=all)
foreach(target fuzz fuzz_server)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 23 CXX_SCAN_FOR_MODULES OFF UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE ${sanitizers} -O1 -gline-tables-only -w -D_GLIBCXX_ASSERTIONS)
  target_link_options(${target} PRIVATE ${sanitizers})
  target_include_directories(${target} PRIVATE ${root}/build/include)
  target_link_libraries(${target} PRIVATE ${root}/build/libstoker_loader.so)
endforeach()
target_compile_options(fuzz_server PRIVATE -march=x86-64-v3)
