# The parsers of tables are a module that the loader opens on first use. They come from the system's
# Arrow, or else from Apache's pyarrow wheel, which has the same libraries and their headers.
if(NOT STOKER_ARROW)
  return()
endif()

set(STOKER_ARROW_VERSION 26)  # 27.0.0 refuses a line of JSON that is longer than 1 MB.
find_package(Arrow ${STOKER_ARROW_VERSION}...<27 CONFIG QUIET)
find_package(Parquet ${STOKER_ARROW_VERSION}...<27 CONFIG QUIET)
if(TARGET Arrow::arrow_shared AND TARGET Parquet::parquet_shared)
  set(libraries Arrow::arrow_shared Parquet::parquet_shared)
else()
  if(SKBUILD)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0], end='')"
      OUTPUT_VARIABLE wheel)
  endif()
  find_path(STOKER_PYARROW libarrow.so.${STOKER_ARROW_VERSION}00 NO_CACHE
    HINTS ${wheel} ${PROJECT_SOURCE_DIR}/build/arrow/pyarrow)
  if(NOT STOKER_PYARROW)
    if(NOT STOKER_ARROW STREQUAL AUTO)
      message(FATAL_ERROR "STOKER_ARROW needs Apache Arrow ${STOKER_ARROW_VERSION}, or STOKER_PYARROW set to that pyarrow's folder")
    endif()
    message(STATUS "Building without CSV, JSON Lines, Parquet and Arrow: they need Apache Arrow ${STOKER_ARROW_VERSION}")
    return()
  endif()
  file(GLOB STOKER_PRIVATE_ARROW ${STOKER_PYARROW}/libarrow.so.*00 ${STOKER_PYARROW}/libparquet.so.*00)
  set(libraries ${STOKER_PRIVATE_ARROW})
endif()

file(GLOB sources CONFIGURE_DEPENDS dataset/arrow/module/*.cpp)
add_library(stoker_arrow MODULE ${sources})
stoker_configure(stoker_arrow)
target_link_libraries(stoker_arrow PRIVATE stoker::loader ${libraries})
target_link_options(stoker_arrow PRIVATE LINKER:--no-undefined)
# Nothing in it may bind to another Arrow in the process, such as that of the user's pyarrow.
set_target_properties(stoker_arrow PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_options(stoker_arrow PRIVATE LINKER:-Bsymbolic LINKER:--version-script=${PROJECT_SOURCE_DIR}/dataset/arrow/module/exports.map)
if(STOKER_PYARROW)
  target_include_directories(stoker_arrow SYSTEM PRIVATE ${STOKER_PYARROW}/include)
    # The libraries lie beside the module, here and once installed, so that it names no build folder.
  file(CREATE_LINK ${STOKER_PYARROW} ${PROJECT_BINARY_DIR}/stoker-arrow SYMBOLIC)
  set_property(TARGET stoker_arrow APPEND PROPERTY INSTALL_RPATH $ORIGIN/stoker-arrow)
  if(SKBUILD)
    set_property(TARGET stoker_arrow APPEND PROPERTY INSTALL_RPATH ${STOKER_PYARROW})  # For auditwheel.
  endif()
endif()
