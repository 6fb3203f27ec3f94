# The package `stoker`. In a build folder it is under python/, as links to the sources.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NOMINSIZE NB_DOMAIN stoker NB_SUPPRESS_WARNINGS ${sources})
stoker_configure(_native)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(_native PRIVATE STOKER_VERSION="${PROJECT_VERSION}")
target_include_directories(_native SYSTEM PRIVATE ${STOKER_DLPACK_INCLUDE})
target_link_libraries(_native PRIVATE stoker::loader)

set(package ${PROJECT_BINARY_DIR}/python/stoker)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stoker stoker/*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stoker/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

if(NOT SKBUILD)
  set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/../..)
  return()
endif()

# In a wheel, the command and the libraries lie beside the module.
install(TARGETS _native stoker_loader stoker_stoker stoker_cli
        LIBRARY DESTINATION stoker NAMELINK_SKIP RUNTIME DESTINATION stoker)
install(TARGETS stoker_arrow DESTINATION stoker)
if(TARGET stoker_remote)
  install(TARGETS stoker_remote DESTINATION stoker)
endif()
if(TARGET stoker_cuda)
  # NVIDIA's own wheels, which PyTorch brings along, come before the system's libraries.
  set_property(TARGET stoker_cuda APPEND PROPERTY
    INSTALL_RPATH $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cudnn/lib)
  install(TARGETS stoker_cuda DESTINATION stoker)
endif()
if(TARGET stoker_nccl)
  set_property(TARGET stoker_nccl APPEND PROPERTY INSTALL_RPATH $ORIGIN/../nvidia/nccl/lib)
  install(TARGETS stoker_nccl DESTINATION stoker)
endif()
