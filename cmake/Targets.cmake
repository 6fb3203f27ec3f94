# Headers sit beside their sources. These links let them be included as <stoker/...>.
set(STOKER_FOLDERS device tensor dataset dataloader train)
set(STOKER_UMBRELLA_HEADERS dataloader/loader.h train/stoker.h)
set(STOKER_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${STOKER_INCLUDE_DIR}/stoker)
foreach(path IN LISTS STOKER_FOLDERS STOKER_UMBRELLA_HEADERS)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${STOKER_INCLUDE_DIR}/stoker/${name} SYMBOLIC)
endforeach()

# How all of the project's own code is compiled.
function(stoker_configure target)
  set(flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi -fno-math-errno
            -fno-trapping-math -fopenmp-simd)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(APPEND flags -march=x86-64-v3)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    list(APPEND flags
      -Wno-subobject-linkage     # It takes the sources of a unit for headers.
      -Wno-maybe-uninitialized)  # It fires on the unwinding of designated initializers.
  endif()
  if(STOKER_WERROR)
    list(APPEND flags -Werror)
  endif()
  if(STOKER_SANITIZE)
    list(APPEND flags -fsanitize=${STOKER_SANITIZE} -fno-sanitize-recover=all -g1 -O1
                      -fno-omit-frame-pointer -Wno-tsan
                      -D_GLIBCXX_ASSERTIONS)
    if(STOKER_SANITIZE STREQUAL thread)
      # ConcurrentQueue would hide its bulk enqueue, and with it the ordering that it gives.
      list(APPEND flags "-Dno_sanitize(which)=")
    endif()
    target_link_options(${target} PRIVATE -fsanitize=${STOKER_SANITIZE})
  elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    list(APPEND flags -O3)  # A parent project that chose no build type still gets quick kernels.
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  target_compile_features(${target} PUBLIC cxx_std_23)
  # Not every linker lets LD_LIBRARY_PATH come before a program's own paths by default.
  target_link_options(${target} PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_SCAN_FOR_MODULES OFF
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    # Otherwise CMake pads the path with empty entries, which search the working directory.
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH $ORIGIN
    INSTALL_RPATH_USE_LINK_PATH ON
    UNITY_BUILD ON
    UNITY_BUILD_MODE GROUP)
  # Each folder is one unit, which builds in a third of the time. The kernels' files stay apart, so
  # that none uses up another's share of inlining, unless CMAKE_UNITY_BUILD is set.
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  if(NOT CMAKE_UNITY_BUILD)
    list(FILTER sources EXCLUDE REGEX "^(device/cpu|dataset/codecs|dataset/pixels)/")
  endif()
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${folder}")
  endforeach()
endfunction()

# Says why a module is not built, which is an error unless its option is AUTO.
function(stoker_leave_out option reason)
  if(${option} STREQUAL AUTO)
    message(STATUS ${reason})
  else()
    message(FATAL_ERROR ${reason})
  endif()
endfunction()

# Adds stoker::NAME from every source under FOLDERS, but for those of optional modules.
function(stoker_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FOLDERS)
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${arg_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "^(device/(cuda|remote)|dataset/arrow/module|train/(mpi|nccl))/")
  add_library(stoker_${name} SHARED ${sources})
  add_library(stoker::${name} ALIAS stoker_${name})
  stoker_configure(stoker_${name})
  target_include_directories(stoker_${name} PUBLIC
    $<BUILD_INTERFACE:${STOKER_INCLUDE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # The library's calls to itself can be inlined and skip the linker's tables.
  target_compile_options(stoker_${name} PRIVATE -fno-semantic-interposition)
  target_link_options(stoker_${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
  string(REPLACE stoker_stoker stoker file_name stoker_${name})
  set_target_properties(stoker_${name} PROPERTIES
    EXPORT_NAME ${name}
    OUTPUT_NAME ${file_name}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()
