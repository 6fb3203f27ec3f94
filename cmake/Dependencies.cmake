find_package(CURL 7.85 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(GIF 5.1 REQUIRED)
find_package(JPEG REQUIRED)
find_package(LibArchive REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 3.36 REQUIRED)
find_package(TBB REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus 3 REQUIRED)

pkg_check_modules(stoker_codecs REQUIRED IMPORTED_TARGET 
  libdeflate libexif libisal libwebp libwebpdemux libzstd pugixml spng)
find_path(STOKER_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)
find_path(STOKER_PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
find_path(STOKER_XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(STOKER_STB_INCLUDE stb_image.h REQUIRED PATH_SUFFIXES stb)

# Found by hand: Debian's package file for oneDNN asks for OpenCL's headers, which Stoker does not
# need, and its ConcurrentQueue has none.
find_path(STOKER_DNNL_INCLUDE oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(STOKER_DNNL_LIBRARY dnnl REQUIRED)
add_library(stoker_dnnl INTERFACE IMPORTED)
target_include_directories(stoker_dnnl INTERFACE ${STOKER_DNNL_INCLUDE})
target_link_libraries(stoker_dnnl INTERFACE ${STOKER_DNNL_LIBRARY})

find_path(STOKER_QUEUE_INCLUDE blockingconcurrentqueue.h REQUIRED
          PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel)
add_library(stoker_queue INTERFACE IMPORTED)
target_include_directories(stoker_queue INTERFACE ${STOKER_QUEUE_INCLUDE})
